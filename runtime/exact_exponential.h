// For the few values that the host works out itself. It needs no libm, so that the link line stays
// as it is.
#pragma once

namespace sluice {

using Wide = long double;

// e^t and e^t - 1, each accurate however small it is.
struct ExactExponential {
  Wide value, less_one;
};

inline ExactExponential exact_exponential(Wide t) {
  if (t < -0.5L || 0.5L < t) {
    const Wide root = exact_exponential(t / 2).value;
    return {root * root, root * root - 1};
  }
  Wide less_one = 0;
  for (int n = 20; n > 0; --n) less_one = (1 + less_one) * t / n;
  return {1 + less_one, less_one};
}

}  // namespace sluice
