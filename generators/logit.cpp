#include "generators/logit.h"

#include <cfloat>

namespace sluice {
namespace {

using Halide::reinterpret;
using Halide::select;

constexpr float kLargestBeta = 0x1.6p127F;
constexpr float kLargestF16 = 65504;
constexpr float kLargestBF16 = 0x1.fep127F;
constexpr float kModerate = 0x1p42F;

Expr bounded(const Expr &beta) {
  return Halide::Internal::is_const(beta) ? beta : within(beta, kLargestBeta);
}

// As magnitude_bits for negative values; positive ones come below them all.
Expr negative_magnitude_bits(const Expr &stored) {
  const Halide::Type bits = Halide::Int(stored.type().bits());
  return reinterpret(bits, stored) ^ bits.min();
}

Expr limit_bits(Element element, const Expr &limit) {
  return magnitude_bits(narrow(element, limit));
}

Expr all_below(Element element, const Expr &stored, const Expr &limit) {
  const Expr magnitudes = element == Element::f32 ? stored : magnitude_bits(stored);
  return primitive(Primitive::all_below, Halide::Bool(), {magnitudes, limit_bits(element, limit)});
}

Expr all_above(Element element, const Expr &bits, const Expr &limit) {
  return primitive(Primitive::all_above, Halide::Bool(), {bits, limit_bits(element, limit)});
}

// The magnitude of x at which that of beta * x reaches `t`, or infinity if the type has none. It
// raises no floating-point flag, even at beta 0.
Expr reach(Element element, float t, const Expr &beta) {
  const float smallest = t / (element == Element::f16 ? kLargestF16 : kLargestBF16);
  const Expr size = abs(bounded(beta));
  // As integers, or LLVM would drop a bound that only matters where the quotient is not selected.
  const Expr divisor = reinterpret<float>(max(magnitude_bits(size), magnitude_bits(smallest)));
  return select(size < smallest, Halide::Float(32).max(), t / divisor);
}

}  // namespace

Logit uniform_logit(Element element, const Expr &stored, const Expr &beta) {
  return {widen(element, stored), bounded(beta),
          all_below(element, stored, reach(element, kOrdinary, beta)),
          all_above(element, magnitude_bits(stored), reach(element, kExtreme, beta))};
}

Logit varying_logit(const Expr &x, const Expr &beta) {
  // As integers, so that no NaN passes.
  const Expr ordinary = primitive(Primitive::all_below, Halide::Bool(),
                                  {magnitude_bits(beta * x), magnitude_bits(kOrdinary)});
  // One that is not finite makes x a NaN: a clean one, as a payload could carry when rounded to
  // bf16.
  const Expr is_bad = !ordinary && magnitude_bits(FLT_MAX) < magnitude_bits(beta);
  return {select(is_bad, reinterpret<float>(0x7fc00000), x), select(is_bad, 1.0F, bounded(beta)),
          ordinary, Halide::Internal::const_false()};
}

Expr all_moderate(Element element, const Expr &stored, const Expr &scalar) {
  if (element == Element::f16 && Halide::Internal::is_const(scalar))
    return Halide::Internal::const_true();
  const float limit = element == Element::f16 ? kLargestF16 : kModerate;
  return all_below(element, stored, select(abs(scalar) < kModerate, limit, 0.0F));
}

Logit Gating::gate(Element element, const Expr &stored) const {
  // The clamp only lowers a gate: it can take one out of the ordinary range, or bring a positive
  // one back from an extreme.
  const Expr limit = reach(element, kOrdinary, beta);
  return {at_most(widen(element, stored), gate_max), bounded(beta),
          all_below(element, stored, select(limit * -1.0F < gate_max, limit, 0.0F)),
          all_above(element, negative_magnitude_bits(stored), reach(element, kExtreme, beta))};
}

Expr Gating::up(const Expr &value) const { return within(value, up_limit) + up_offset; }

}  // namespace sluice
