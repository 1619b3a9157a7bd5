// sigmoid(beta * x) over the whole range of f32, and the functions built on it.
#pragma once

#include "generators/primitives.h"

namespace sluice {

// What is known of a whole tile. Either fact only switches off work that would change no bit, so a
// value has one answer whatever its neighbours are.
struct Range {
  Expr ordinary;   // no range guard is needed
  Expr saturated;  // the sigmoid is exactly 0 or 1
};

// The range of beta * x, from x as it is stored.
Range range_of(Element element, const Expr &stored, const Expr &beta);

// Works from 1 / (1 + 2^u), with u = -beta * x * log2(e).
class Sigmoid {
 public:
  // `accuracy` is the type whose error bound is to be met.
  Sigmoid(Element accuracy, const Expr &x, const Expr &beta, const Range &range);

  // x * sigmoid(beta * x)
  [[nodiscard]] Expr swish() const;

 private:
  // value * sigmoid(beta * x)
  [[nodiscard]] Expr times(const Expr &value) const;

  bool rough_;
  Expr x_;
  Expr vanished_;     // the sigmoid counts as 0, and the denominator is meaningless
  Expr denominator_;  // 1 + 2^u, times rescale_
  Expr rescale_;      // 1, or a power of two that keeps the denominator finite
};

struct Gating {
  Expr beta, gate_max, up_limit, up_offset;

  [[nodiscard]] Expr gate(const Expr &value) const;
  [[nodiscard]] Expr up(const Expr &value) const;
  // The range of beta * gate(x), from x as it is stored.
  [[nodiscard]] Range range_of(Element element, const Expr &stored) const;
};

}  // namespace sluice
