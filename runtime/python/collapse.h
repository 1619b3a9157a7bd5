// Arrays of any rank as the API's two-dimensional views.
#pragma once

#include <array>
#include <optional>

#include "runtime/python/array.h"

namespace sluice::python {

inline constexpr size_t kMaxArrays = 6;

struct Views {
  // It leaves the views unset: clearing them all would add 2% to a short call.
  explicit Views(bool channels_are_cols) : channels_are_cols(channels_are_cols) {}

  std::array<sluice_output, kMaxArrays> of;
  bool channels_are_cols;  // from collapse_around(); otherwise the rows cycle through the channels

  [[nodiscard]] sluice_input in(size_t k) const { return sluice_as_input(of[k]); }
};

// Each takes arrays of one shape, and gives nothing where their strides need more dimensions.

// In any order; the last array's strides choose it.
std::optional<Views> collapse(std::span<const Array> arrays);

// Keeping the last axis as the columns, of which each array may have its own number. An array that
// lacks that axis has one column.
std::optional<Views> collapse_rows(std::span<const Array> arrays);

std::optional<Views> collapse_around(std::span<const Array> arrays, size_t channel_axis);

}  // namespace sluice::python
