#include "runtime/python/collapse.h"

namespace sluice::python {
namespace {

struct Dimension {
  int64_t extent;
  std::array<int64_t, kMaxArrays> strides;
  bool is_channels;

  [[nodiscard]] bool continues_into(const Dimension &inner) const {
    return std::ranges::equal(strides, inner.strides,
                              [&](int64_t a, int64_t b) { return a == b * inner.extent; });
  }
};
constexpr Dimension kSingle{1, {}, false};
using Dimensions = std::span<Dimension>;
using Storage = std::array<Dimension, kMaxRank + 1>;

// Those of the first `rank` that do not have exactly one element.
Dimensions dimensions_of(std::span<const Array> arrays, size_t rank, Storage &storage,
                         size_t channel_axis = SIZE_MAX) {
  size_t count = 0;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (arrays[0].shape[axis] == 1) continue;
    Dimension &dimension = storage[count++] = {arrays[0].shape[axis], {}, axis == channel_axis};
    for (size_t k = 0; k < arrays.size(); ++k) dimension.strides[k] = arrays[k].stride(axis);
  }
  return {storage.data(), count};
}

Dimensions outermost_first(Dimensions dimensions, size_t array) {
  std::ranges::sort(dimensions, std::greater{},
                    [=](const Dimension &d) { return d.strides[array]; });
  return dimensions;
}

Dimensions merged(Dimensions dimensions) {
  size_t count = 0;
  for (Dimension next : dimensions) {
    if (next.extent == 0) {
      dimensions[0] = {0, {}, false};
      return dimensions.first(1);
    }
    if (count > 0 && !dimensions[count - 1].is_channels && !next.is_channels &&
        dimensions[count - 1].continues_into(next)) {
      next.extent *= dimensions[--count].extent;
    }
    dimensions[count++] = next;
  }
  return dimensions.first(count);
}

std::optional<Views> views_of(std::span<const Array> arrays, Dimensions dimensions) {
  std::optional<Views> views;
  if (dimensions.size() > 2) return views;
  const Dimension &rows = dimensions.size() == 2 ? dimensions.front() : kSingle;
  const Dimension &cols = dimensions.empty() ? kSingle : dimensions.back();
  views.emplace(cols.is_channels);
  for (size_t k = 0; views && k < arrays.size(); ++k) {
    views->of[k] = {arrays[k].data,
                    arrays[k].dtype,
                    rows.extent,
                    cols.extent,
                    rows.strides[k],
                    cols.strides[k],
                    0};
    if (rows.strides[k] < 0 || cols.strides[k] < 0) views.reset();
  }
  return views;
}

}  // namespace

std::optional<Views> collapse(std::span<const Array> arrays) {
  Storage storage;
  const Dimensions dimensions = dimensions_of(arrays, arrays[0].shape.size(), storage);
  return views_of(arrays, merged(outermost_first(dimensions, arrays.size() - 1)));
}

std::optional<Views> collapse_rows(std::span<const Array> arrays) {
  Storage storage;
  const size_t last = arrays[0].shape.size() - 1;
  const size_t count = merged(dimensions_of(arrays, last, storage)).size();
  Dimension &cols = storage[count] = kSingle;
  const auto has_cols = [&](size_t k) { return last < arrays[k].shape.size(); };
  for (size_t k = 0; k < arrays.size(); ++k)
    cols.strides[k] = has_cols(k) ? arrays[k].stride(last) : 1;
  std::optional<Views> views = views_of(arrays, {storage.data(), count + 1});
  for (size_t k = 0; views && k < arrays.size(); ++k)
    views->of[k].cols = has_cols(k) ? arrays[k].shape[last] : 1;
  return views;
}

std::optional<Views> collapse_around(std::span<const Array> arrays, size_t channel_axis) {
  Storage storage;
  Dimensions dimensions = merged(outermost_first(
      dimensions_of(arrays, arrays[0].shape.size(), storage, channel_axis), arrays.size() - 1));
  // NCHW, as N * C rows.
  if (dimensions.size() == 3 && dimensions[1].is_channels &&
      dimensions[0].continues_into(dimensions[1])) {
    dimensions[1].extent *= dimensions[0].extent;
    dimensions = dimensions.subspan(1);
  }
  // An empty array becomes no rows, which any number of channels divides.
  if (!dimensions.empty() && dimensions[0].extent == 0) {
    storage[1] = kSingle;
    dimensions = {storage.data(), 2};
  }
  return views_of(arrays, dimensions);
}

}  // namespace sluice::python
