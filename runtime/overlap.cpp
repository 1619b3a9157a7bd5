#include "runtime/overlap.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sluice {
namespace {

struct Dimension {
  int64_t stride, last;
};

// Whether i * outer.stride + j * inner.stride == distance for some |i| <= outer.last and
// |j| <= inner.last. Rows that do not interleave leave at most three values of i to try.
bool is_reachable(Dimension outer, Dimension inner, int64_t distance) {
  if (outer.stride < inner.stride) std::swap(outer, inner);
  if (outer.stride == 0) return distance == 0;
  const int64_t slack = inner.stride * inner.last;
  const int64_t first = std::max((distance - slack) / outer.stride, -outer.last);
  const int64_t last = std::min((distance + slack) / outer.stride, outer.last);
  for (int64_t i = first; i <= last; ++i) {
    const int64_t rest = distance - i * outer.stride;
    if (rest == 0 || (-slack <= rest && rest <= slack && rest % inner.stride == 0)) return true;
  }
  return false;
}

}  // namespace

bool overlaps_itself(const Footprint &view) {
  if (view.row_stride == 0 || view.col_stride == 0) {
    return (view.row_stride == 0 && view.rows > 1) || (view.col_stride == 0 && view.cols > 1);
  }
  // The nearest coincidence is col_stride / divisor rows down and row_stride / divisor columns
  // back.
  const int64_t divisor = std::gcd(view.row_stride, view.col_stride);
  return view.col_stride / divisor < view.rows && view.row_stride / divisor < view.cols;
}

bool share_bytes(const Footprint &view, const Footprint &other) {
  const auto distance =
      static_cast<int64_t>(std::max(view.begin, other.begin) - std::min(view.begin, other.begin));
  const Dimension rows{view.row_stride, view.rows - 1};
  const Dimension cols{view.col_stride, view.cols - 1};
  const int64_t elements = distance / view.element_size;
  // Views a fraction of an element apart touch the elements on both sides.
  return is_reachable(rows, cols, elements) ||
         (distance % view.element_size != 0 && is_reachable(rows, cols, elements + 1));
}

}  // namespace sluice
