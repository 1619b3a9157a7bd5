// Changes to a call's shape that leave every element where it is.
#pragma once

#include <utility>

#include "runtime/call.h"

namespace sluice {

inline void transpose(Call &call, int operands) {
  std::swap(call.rows, call.cols);
  call.is_transposed = !call.is_transposed;
  for (int i = 0; i < operands; ++i)
    std::swap(call.operands[i].row_stride, call.operands[i].col_stride);
}

// Whether each row of an operand starts where the one before it would go on.
inline bool rows_continue(const Call &call, int operand) {
  return call.operands[operand].row_stride == call.cols * call.operands[operand].col_stride;
}

// Makes rows as long as they can be, along the shorter stride of the first output.
[[gnu::always_inline]] inline void lengthen_rows(Call &call, int inputs, int operands) {
  if (call.rows > 1) {
    const Operand &output = call.operands[inputs];
    if (call.cols == 1 || output.row_stride < output.col_stride) transpose(call, operands);
    for (int i = 0; i < operands; ++i) {
      if (!rows_continue(call, i)) return;
    }
    call.cols *= std::exchange(call.rows, 1);
  } else if (call.cols == 1) {
    for (int i = 0; i < operands; ++i) call.operands[i].col_stride = 1;
  }
}

// For a call with one row in each batch.
inline void batches_to_rows(Call &call) {
  call.rows = std::exchange(call.batches, 1);
  for (int i = 0; i < call.operand_count; ++i)
    call.operands[i].row_stride = std::exchange(call.operands[i].batch_stride, 0);
}

}  // namespace sluice
