#pragma once

#include <cstddef>

#include "runtime/call.h"
#include "runtime/cpu/movers.h"
#include "runtime/op.h"

namespace sluice {

// An op with its kernels for one target and type.
struct CpuOp {
  const Op &op;
  const CpuVariants &variants;
  size_t target;  // in kCpuTargets

  [[nodiscard]] const Movers &movers() const { return movers_for(kCpuTargets[target]); }

  // Whether the call's rows have different weights. A kernel reads one for each row that it sees,
  // so those must be the call's own.
  [[nodiscard]] bool keeps_rows_of(const Call &call) const {
    return call.inputs > kWeightsOperand && op.col_strides[kDense][kWeightsOperand] == 0 &&
           call.operands[kWeightsOperand].row_stride != 0;
  }
};

inline std::byte *pointer_to(const Operand &operand) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): operands are addresses for every back end
  return reinterpret_cast<std::byte *>(static_cast<uintptr_t>(operand.address));
}

// The most whole rows that fit in `capacity`, among the counts that leave the least over when they
// are laid end to end and cut into tiles. A tile is a power of two.
constexpr int64_t rows_that_fill(int64_t capacity, int64_t cols, int64_t tile) {
  int64_t rows = 1;
  while ((rows * cols & (tile - 1)) != 0 && 2 * rows * cols <= capacity) rows *= 2;
  return capacity / (rows * cols) * rows;
}

}  // namespace sluice
