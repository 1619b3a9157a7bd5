// Where a group's scale lies. The runtime works this out in integers, and a GPU kernel in Exprs.
#pragma once

#include <cstdint>

namespace sluice {

inline constexpr int kScalesInWord = 4;
inline constexpr int kRowsInScaleTile = 128;

// Every layout is a strided one, except that the lowest bits of the row and of the group may have
// places of their own. Each mask selects those bits, or is 0.
template <typename Int>
struct ScaleLayout {
  Int row_stride, group_stride;
  Int tile_mask, word_mask;

  [[nodiscard]] Int index(const Int &row, const Int &group) const {
    const Int in_tile = row & tile_mask;
    const Int in_word = group & word_mask;
    return (row - in_tile) * row_stride + (in_tile & 31) * 16 + (in_tile >> 5) * kScalesInWord +
           (group - in_word) * group_stride + in_word;
  }
};

// How a call with computed scales divides its rows, and what each expert's scales take.
struct Grouping {
  int64_t cols;  // of a whole group
  int codes_in_byte;
  int64_t groups, padded_groups, padded_rows;
  ScaleLayout<int64_t> layout;
};

}  // namespace sluice
