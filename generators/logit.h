// The argument of a sigmoid, beta * x, and what is known of its range over a whole tile.
#pragma once

#include "generators/primitives.h"

namespace sluice {

// Magnitudes of beta * x: up to the first a sigmoid needs no range guard, and past the second it is
// exactly 0 or 1.
inline constexpr float kOrdinary = 76;
inline constexpr float kExtreme = 141;

struct Logit {
  Expr x;
  Expr beta;  // not NaN, and small enough that beta * log2(e) is finite
  // Either fact only switches off work that would change no bit, so a value has one answer whatever
  // its neighbours are.
  Expr ordinary, extreme;
};

// `stored` is x as it is in memory, where its range is cheapest to test.
Logit uniform_logit(Element element, const Expr &stored, const Expr &beta);

// For a beta read from a tensor, which nobody has checked.
Logit varying_logit(const Expr &x, const Expr &beta);

// Another fact about a tile: its magnitudes, and that of `scalar`, are below 2^42. So a product of
// three such values is finite, even if one of them is the sum of two.
Expr all_moderate(Element element, const Expr &stored, const Expr &scalar = 0.0F);

struct Gating {
  Expr beta, gate_max, up_limit, up_offset;

  [[nodiscard]] Logit gate(Element element, const Expr &stored) const;
  [[nodiscard]] Expr up(const Expr &value) const;
};

}  // namespace sluice
