// Tells a wrong result from an inaccurate one. An implementation that gives any is not a peer.
#pragma once

#include <algorithm>
#include <cmath>

#include "testbed/operations.h"

namespace sluice::bench {

// In ULP, or in codes for a quantised result. An error up to this is never wrong.
inline constexpr double kRoundingSteps = 4;

// ULP alone cannot tell: a sigmoid that is cut off in its tail, or loses the sign of a zero, is off
// by any number of them, and still serves a model.
inline bool is_wrong(const testing::ElementType &type, double actual, const testing::Exact &exact) {
  if (testing::ulp_error(type, actual, exact) <= kRoundingSteps) return false;
  const double size = std::max(1.0, std::abs(exact.magnitude.value_or(exact.value)));
  return !(std::abs(actual - exact.value) / size <= 0.1);
}

}  // namespace sluice::bench
