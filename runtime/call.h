// A validated call, as the back ends take it.
#pragma once

#include <sluice/sluice.h>

#include <array>
#include <cstdint>
#include <span>

#include "runtime/kernel.h"
#include "runtime/scale_layout.h"

namespace sluice {

// Part of a call's rows and columns.
struct Region {
  int64_t row, rows, col, cols;
};

// The range of addresses behind a view's `data`.
struct Placement {
  uint64_t begin, end;
};

// What a summing kernel on a device does with a dimension: 0 keeps it, and otherwise that many
// threads share it.
struct PartialSums {
  int64_t col_threads, row_threads;
};

struct Call {
  int type_index;               // f32, f16, bf16, as the first input is; 0 for bytes
  int64_t batches, rows, cols;  // a batch is an expert, or a cycle of betas by row
  int inputs, operand_count;    // the inputs come first
  Operands operands;
  std::array<int, kMaxOperands> sizes;  // of their elements, in bytes
  std::span<const float> parameters;
  PartialSums partial_sums;
  bool is_transposed = false;  // its rows are the views' columns
  const Grouping *grouping;    // only for a device's op that has groups

  [[nodiscard]] int64_t elements() const { return batches * rows * cols; }

  // An operand as it starts at one element.
  [[nodiscard]] Operand operand_at(int index, int64_t row, int64_t col, int64_t batch = 0) const {
    const auto &[address, row_stride, col_stride, batch_stride] = operands[index];
    const int64_t steps = batch * batch_stride + row * row_stride + col * col_stride;
    return {address + steps * sizes[index], row_stride, col_stride, batch_stride};
  }

  [[nodiscard]] Operands operands_at(int64_t row, int64_t col, int64_t batch = 0) const {
    Operands moved;
    for (int i = 0; i < operand_count; ++i) moved[i] = operand_at(i, row, col, batch);
    return moved;
  }

  // The same region of some batches. Copying the whole call first would take twice as long.
  [[nodiscard]] Call part(const Region &region, int64_t first_batch, int64_t batch_count) const {
    return {type_index,
            batch_count,
            region.rows,
            region.cols,
            inputs,
            operand_count,
            operands_at(region.row, region.col, first_batch),
            sizes,
            parameters,
            partial_sums,
            is_transposed};
  }

  [[nodiscard]] Call part(const Region &region) const { return part(region, 0, batches); }
};

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace sluice
