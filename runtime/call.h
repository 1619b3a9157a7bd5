// A validated call, as the back ends take it.
#pragma once

#include <sluice/sluice.h>

#include <array>
#include <cstdint>
#include <span>

#include "runtime/kernel.h"

namespace sluice {

// Part of a call's rows and columns.
struct Region {
  int64_t row, rows, col, cols;
};

// The range of addresses behind a view's `data`.
struct Placement {
  uint64_t begin, end;
};

struct Call {
  sluice_dtype dtype;
  int element_size;
  int64_t rows, cols;
  int inputs, operand_count;  // the inputs come first
  Operands operands;
  std::span<const float> parameters;

  // An operand as it starts at one element.
  [[nodiscard]] Operand operand_at(int index, int64_t row, int64_t col) const {
    const auto &[address, row_stride, col_stride] = operands[index];
    return {address + (row * row_stride + col * col_stride) * element_size, row_stride, col_stride};
  }

  [[nodiscard]] Operands operands_at(int64_t row, int64_t col) const {
    Operands moved;
    for (int i = 0; i < operand_count; ++i) moved[i] = operand_at(i, row, col);
    return moved;
  }
};

}  // namespace sluice
