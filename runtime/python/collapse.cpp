#include "runtime/python/collapse.h"

#include <algorithm>
#include <bit>
#include <sluice/sluice.hpp>

#include "runtime/kernel.h"

namespace sluice::python {
namespace {

struct Dimension {
  int64_t extent = 1;
  std::array<int64_t, kMaxOperands> strides{};
  bool is_channels = false;

  [[nodiscard]] bool continues_into(const Dimension &inner) const {
    return std::ranges::equal(strides, inner.strides,
                              [&](int64_t a, int64_t b) { return a == b * inner.extent; });
  }
};
using Dimensions = std::vector<Dimension>;

// Those of the first `rank` that have more than one element.
Dimensions dimensions_of(const std::vector<Tensor> &tensors, size_t rank,
                         size_t channel_axis = SIZE_MAX) {
  const Extents &model = std::get<2>(tensors.at(0));
  Dimensions dimensions(rank);
  for (size_t k = 0; k < tensors.size(); ++k) {
    const auto &[address, dtype, shape, strides] = tensors[k];
    for (size_t axis = 0; axis < rank && shape.size() == model.size(); ++axis) {
      if (shape[axis] != model[axis]) throw Error(SLUICE_ERROR_SHAPE_MISMATCH);
      dimensions[axis].extent = shape[axis];
      dimensions[axis].strides.at(k) = strides.at(axis);
      dimensions[axis].is_channels = axis == channel_axis;
    }
    if (shape.size() != model.size()) throw Error(SLUICE_ERROR_SHAPE_MISMATCH);
  }
  std::erase_if(dimensions, [](const Dimension &dimension) { return dimension.extent == 1; });
  return dimensions;
}

void sort_outermost_first(Dimensions &dimensions, size_t tensor) {
  std::ranges::sort(dimensions, std::greater{},
                    [=](const Dimension &d) { return d.strides[tensor]; });
}

Dimensions merged(const Dimensions &dimensions) {
  Dimensions result;
  for (Dimension next : dimensions) {
    if (next.extent == 0) return {Dimension{0}};
    if (!result.empty() && !result.back().is_channels && !next.is_channels &&
        result.back().continues_into(next)) {
      next.extent *= result.back().extent;
      result.pop_back();
    }
    result.push_back(next);
  }
  return result;
}

std::optional<Views> views_of(const std::vector<Tensor> &tensors, Dimensions dimensions) {
  if (dimensions.size() > 2) return std::nullopt;
  dimensions.insert(dimensions.begin(), 2 - dimensions.size(), Dimension{});
  Views views;
  for (size_t k = 0; k < tensors.size(); ++k) {
    if (dimensions[0].strides[k] < 0 || dimensions[1].strides[k] < 0) return std::nullopt;
    views.push_back({std::bit_cast<void *>(std::get<0>(tensors[k])),
                     static_cast<sluice_dtype>(std::get<1>(tensors[k])), dimensions[0].extent,
                     dimensions[1].extent, dimensions[0].strides[k], dimensions[1].strides[k], 0});
  }
  return views;
}

size_t rank_of(const std::vector<Tensor> &tensors) { return std::get<2>(tensors.at(0)).size(); }

}  // namespace

std::optional<Views> collapse(const std::vector<Tensor> &tensors) {
  Dimensions dimensions = dimensions_of(tensors, rank_of(tensors));
  sort_outermost_first(dimensions, tensors.size() - 1);
  return views_of(tensors, merged(dimensions));
}

std::optional<Views> collapse_rows(const std::vector<Tensor> &tensors) {
  if (rank_of(tensors) == 0) throw Error(SLUICE_ERROR_SHAPE_MISMATCH);
  Dimensions dimensions = merged(dimensions_of(tensors, rank_of(tensors) - 1));
  Dimension &cols = dimensions.emplace_back();
  for (size_t k = 0; k < tensors.size(); ++k) cols.strides[k] = std::get<3>(tensors[k]).back();
  std::optional<Views> views = views_of(tensors, dimensions);
  for (size_t k = 0; views && k < tensors.size(); ++k)
    (*views)[k].cols = std::get<2>(tensors[k]).back();
  return views;
}

std::optional<ChannelViews> collapse_around(const std::vector<Tensor> &tensors,
                                            size_t channel_axis) {
  Dimensions dimensions = dimensions_of(tensors, rank_of(tensors), channel_axis);
  sort_outermost_first(dimensions, tensors.size() - 1);
  dimensions = merged(dimensions);
  // NCHW, as N * C rows.
  if (dimensions.size() == 3 && dimensions[1].is_channels &&
      dimensions[0].continues_into(dimensions[1])) {
    dimensions[1].extent *= dimensions[0].extent;
    dimensions.erase(dimensions.begin());
  }
  // An empty tensor becomes no rows, which any number of channels divides.
  if (!dimensions.empty() && dimensions[0].extent == 0) dimensions.emplace_back();
  const std::optional<Views> views = views_of(tensors, dimensions);
  if (!views) return std::nullopt;
  return ChannelViews{*views, !dimensions.empty() && dimensions.back().is_channels};
}

}  // namespace sluice::python
