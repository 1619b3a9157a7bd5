#include "generators/logit.h"

#include <cfloat>

namespace sluice {
namespace {

using Halide::reinterpret;
using Halide::select;

constexpr float kLargestBeta = 0x1.6p127F;

// As magnitude_bits for negative values; positive ones come below them all.
Expr negative_magnitude_bits(const Expr &stored) {
  const Halide::Type bits = Halide::Int(stored.type().bits());
  return reinterpret(bits, stored) ^ bits.min();
}

Expr all_below(const Expr &a, const Expr &b) {
  return primitive(Primitive::all_below, Halide::Bool(), {a, b});
}

Expr limit_bits(Element element, const Expr &limit) {
  return magnitude_bits(narrow(element, limit));
}

// The magnitude of x at which that of beta * x reaches `t`; infinite for beta 0.
Expr reach(float t, const Expr &beta) { return t / abs(beta); }

}  // namespace

Expr magnitude_bits(const Expr &stored) {
  const Halide::Type bits = Halide::Int(stored.type().bits());
  return reinterpret(bits, stored) & bits.max();
}

Logit uniform_logit(Element element, const Expr &stored, const Expr &beta) {
  const Expr bounded = within(beta, kLargestBeta);
  return {widen(element, stored), bounded,
          all_below(magnitude_bits(stored), limit_bits(element, reach(kOrdinary, bounded))),
          all_below(limit_bits(element, reach(kExtreme, bounded)), magnitude_bits(stored))};
}

Logit varying_logit(const Expr &x, const Expr &beta) {
  const Expr bounded = within(beta, kLargestBeta);
  const Expr ordinary = all_below(magnitude_bits(beta * x), magnitude_bits(kOrdinary));
  // One that is not finite makes x a NaN: a clean one, as a payload could carry when rounded to
  // bf16.
  const Expr is_bad = !ordinary && magnitude_bits(FLT_MAX) < magnitude_bits(beta);
  return {select(is_bad, reinterpret<float>(0x7fc00000), x), select(is_bad, 1.0F, bounded),
          ordinary, Halide::Internal::const_false()};
}

Expr all_finite(const Expr &value) {
  return all_below(magnitude_bits(value), magnitude_bits(Halide::Float(32).max()));
}

Logit Gating::gate(Element element, const Expr &stored) const {
  const Expr bounded = within(beta, kLargestBeta);
  // The clamp only lowers a gate: it can take one out of the ordinary range, or bring a positive
  // one back from an extreme.
  const Expr limit = reach(kOrdinary, bounded);
  const Expr safe_limit = select(limit * -1.0F < gate_max, limit, 0.0F);
  return {
      at_most(widen(element, stored), gate_max), bounded,
      all_below(magnitude_bits(stored), limit_bits(element, safe_limit)),
      all_below(limit_bits(element, reach(kExtreme, bounded)), negative_magnitude_bits(stored))};
}

Expr Gating::up(const Expr &value) const { return within(value, up_limit) + up_offset; }

}  // namespace sluice
