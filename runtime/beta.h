// How a tensor of betas lies over the elements.
#pragma once

#include "runtime/reshape.h"
#include "runtime/validate.h"

namespace sluice {

// The operands of the learnable ops, in their generators' order.
enum BetaOperand : uint8_t { kX, kBeta, kDy, kDx, kDbeta, kWorkspace };

struct Channels {
  int64_t count;
  bool by_col;  // otherwise a row has one channel
};

// One value, one for each column, or one for each of a cycle of rows.
inline sluice_status expect_beta(const sluice_input &beta, const sluice_input &x) {
  if (dtype_code(beta) != SLUICE_F32) return SLUICE_ERROR_BETA_TENSOR;
  const bool by_col = beta.rows == 1 && beta.cols == x.cols;
  const bool by_row = beta.cols == 1 && (beta.rows == 0 ? x.rows == 0 : x.rows % beta.rows == 0);
  return by_col || by_row ? SLUICE_OK : SLUICE_ERROR_BETA_TENSOR;
}

// Makes a batch of each cycle of rows. The strides of beta's dimensions of extent 1 are already 0.
inline void split_into_batches(Call &call, const sluice_input &beta) {
  if (beta.rows <= 1) return;
  call.batches = call.rows / beta.rows;
  if (call.batches == 0) return;
  call.rows = beta.rows;
  for (int i = 0; i < call.operand_count && i < kDbeta; ++i) {
    if (i != kBeta && call.batches > 1)
      call.operands[i].batch_stride = call.operands[i].row_stride * beta.rows;
  }
}

}  // namespace sluice
