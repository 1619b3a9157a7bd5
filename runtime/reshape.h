// Changes to a call's shape that leave every element where it is.
#pragma once

#include <utility>

#include "runtime/call.h"

namespace sluice {

inline void transpose(Call &call, int operands) {
  std::swap(call.rows, call.cols);
  for (int i = 0; i < operands; ++i)
    std::swap(call.operands[i].row_stride, call.operands[i].col_stride);
}

// Makes rows as long as they can be, along the shorter stride of the first output.
[[gnu::always_inline]] inline void lengthen_rows(Call &call, int inputs, int operands) {
  if (call.rows > 1) {
    const Operand &output = call.operands[inputs];
    if (call.cols == 1 || output.row_stride < output.col_stride) transpose(call, operands);
    for (int i = 0; i < operands; ++i) {
      if (call.operands[i].row_stride != call.cols * call.operands[i].col_stride) return;
    }
    call.cols *= std::exchange(call.rows, 1);
  } else if (call.cols == 1) {
    for (int i = 0; i < operands; ++i) call.operands[i].col_stride = 1;
  }
}

}  // namespace sluice
