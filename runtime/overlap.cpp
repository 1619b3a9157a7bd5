#include "runtime/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

namespace sluice {
namespace {

struct Dimension {
  int64_t stride, last;
};

// The numbers `example + k * period`, where |example| <= period.
struct Progression {
  int64_t example, period;
};

// The values of i for which i * step - target is a multiple of `modulus`. This is Euclid's
// algorithm, taking each remainder out of the target as it appears so that no product overflows.
std::optional<Progression> solve_congruence(int64_t step, int64_t target, int64_t modulus) {
  int64_t previous = modulus, previous_steps = 0;
  int64_t remainder = step % modulus, steps = 1;
  int64_t rest = target % modulus, example = 0;
  while (remainder != 0) {
    example += rest / remainder * steps;
    rest %= remainder;
    previous_steps = std::exchange(steps, previous_steps - previous / remainder * steps);
    previous = std::exchange(remainder, previous % remainder);
  }
  if (rest != 0) return std::nullopt;
  return Progression{example, std::abs(steps)};
}

// Whether i * outer.stride + j * inner.stride == distance for some |i| <= outer.last and
// |j| <= inner.last, in a time that does not grow with those limits.
bool is_reachable(Dimension outer, Dimension inner, int64_t distance) {
  if (outer.stride < inner.stride) std::swap(outer, inner);
  if (outer.stride == 0) return distance == 0;
  // From `first` to `last`, i comes near enough for j to make up the rest.
  const int64_t slack = inner.stride * inner.last;
  const int64_t gap = distance - slack;
  const int64_t first =
      std::max(gap > 0 ? (gap - 1) / outer.stride + 1 : gap / outer.stride, -outer.last);
  const auto last = static_cast<int64_t>(
      std::min<uint64_t>((static_cast<uint64_t>(distance) + slack) / outer.stride, outer.last));
  if (first > last || slack == 0) return first <= last;

  const auto exact = solve_congruence(outer.stride, distance, inner.stride);
  if (!exact) return false;
  const int64_t ahead = (exact->example - first) % exact->period;
  return first + (ahead < 0 ? ahead + exact->period : ahead) <= last;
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
