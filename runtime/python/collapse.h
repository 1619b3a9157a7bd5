// Tensors of any rank as the API's two-dimensional views.
#pragma once

#include <sluice/sluice.h>

#include <optional>
#include <tuple>
#include <vector>

namespace sluice::python {

using Extents = std::vector<int64_t>;
// An address, a sluice_dtype, a shape, and strides that count elements.
using Tensor = std::tuple<uintptr_t, int, Extents, Extents>;
using Views = std::vector<sluice_output>;

// Each gives nothing where the strides need more than two dimensions, and throws if shapes differ.

// In any order; the last tensor's strides choose it.
std::optional<Views> collapse(const std::vector<Tensor> &tensors);

// Keeping the last dimension as the columns. The last tensor may have fewer of them.
std::optional<Views> collapse_rows(const std::vector<Tensor> &tensors);

struct ChannelViews {
  Views views;
  bool by_col;  // otherwise the rows cycle through the channels
};

std::optional<ChannelViews> collapse_around(const std::vector<Tensor> &tensors,
                                            size_t channel_axis);

}  // namespace sluice::python
