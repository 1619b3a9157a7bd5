// sigmoid(beta * x) over the whole range of f32, and the functions built on it.
#pragma once

#include "generators/primitives.h"

namespace sluice {

struct Arithmetic {
  Element accuracy;     // the type whose error bound is to be met
  bool native_scaling;  // the target has the fraction and scale primitives
};

// The magnitude of x below which Sigmoid needs none of its range guards.
Expr ordinary_limit(const Expr &beta);

// Whether a whole tile of stored elements is smaller in magnitude than `limit`.
Expr all_within(Element element, const Expr &stored, const Expr &limit);

// Works from 1 / (1 + 2^u), with u = -beta * x * log2(e). Where `ordinary` is true the range guards
// drop out; below ordinary_limit they change no bit, so a value has one answer either way.
class Sigmoid {
 public:
  Sigmoid(const Arithmetic &arithmetic, const Expr &x, const Expr &beta, const Expr &ordinary);

  // x * sigmoid(beta * x)
  [[nodiscard]] Expr swish() const;

 private:
  [[nodiscard]] Expr divide(const Expr &numerator) const;

  bool rough_;
  Expr x_;
  Expr denominator_;  // 1 + 2^u, times rescale_
  Expr rescale_;      // 1, or a power of two that keeps the denominator finite
};

struct Gating {
  Expr beta, gate_max, up_limit, up_offset;

  [[nodiscard]] Expr gate(const Expr &value) const;
  [[nodiscard]] Expr up(const Expr &value) const;
  // ordinary_limit for the gate as stored, before its clamp.
  [[nodiscard]] Expr ordinary_gate_limit() const;
};

}  // namespace sluice
