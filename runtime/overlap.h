// Exact tests for views that share memory.
#pragma once

#include <cstdint>

namespace sluice {

// Where a view's elements lie. The stride of a dimension of extent 1 is 0.
struct Footprint {
  uint64_t begin, end;
  int64_t rows, cols, row_stride, col_stride;
  int element_size;

  [[nodiscard]] bool has_form_of(const Footprint &other) const {
    return rows == other.rows && cols == other.cols && row_stride == other.row_stride &&
           col_stride == other.col_stride && element_size == other.element_size;
  }
};

bool overlaps_itself(const Footprint &view);

// For two views of one form.
bool share_bytes(const Footprint &view, const Footprint &other);

}  // namespace sluice
