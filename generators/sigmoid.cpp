#include "generators/sigmoid.h"

#include <cfloat>
#include <numbers>

namespace sluice {
namespace {

using Halide::reinterpret;
using Halide::select;
using Halide::Internal::is_const;

// Magnitudes of t. From kFar the exponential is shifted by kFarShift binades. From kLimit the
// result is a limit, which is selected rather than reached by underflow: that costs some CPUs a
// microcode assist.
constexpr float kFar = 77;
constexpr float kLimit = 139;
constexpr float kFarShift = 80;
constexpr float kFarScale = 0x1p-80F;
static_assert(kOrdinary < kFar && kLimit + 1 < kExtreme &&
              kLimit * std::numbers::log2e - kFarShift < 121);

Expr signed_zero(const Expr &value) {
  return reinterpret<float>(reinterpret<uint32_t>(value) & Expr(0x80000000U));
}

Expr divide(bool is_rough, const Expr &numerator, const Expr &denominator) {
  return primitive(is_rough ? Primitive::rough_quotient : Primitive::quotient, Halide::Float(32),
                   {numerator, denominator});
}

// A derivative may be 1 ULP out, which leaves f16 room for the exponential of bf16.
Element for_derivative(Element accuracy) {
  return accuracy == Element::f32 ? Element::f32 : Element::bf16;
}

// At beta 0 an infinite x would make t NaN, where the sigmoid is 1/2.
Expr finite_at_zero_beta(const Logit &logit) {
  if (is_const(logit.beta)) return logit.x;
  const Expr finite = at_most(at_least(logit.x, -FLT_MAX), FLT_MAX);
  return select(logit.ordinary || 0.0F < abs(logit.beta), logit.x, finite);
}

// `numerator` is a zero where the sigmoid has vanished.
Expr times_sigmoid(const Expr &numerator, const Regime &regime, const Expr &beta, Element accuracy,
                   const Method &method) {
  const Exponential e(regime.x, beta, regime.shift, accuracy, method);
  const Expr denominator = method.stage("exponential", regime.plus_one(e));
  return regime.restored(divide(accuracy != Element::f32, numerator, denominator));
}

// SiLU with guards of four operations, a third of a Regime's. It reaches -0 by underflow.
// Both sides of 1 + e are lowered alike, so that e fits f32 wherever the result is not 0.
Expr clamped_silu(const Expr &x, const Method &method) {
  constexpr float kVanishes = -109;
  constexpr float kSaturates = 32;
  constexpr float kShift = 34;
  constexpr float kScale = 0x1p-34F;
  const Expr numerator = at_least(x, kVanishes);
  const Exponential e(select(numerator < kSaturates, numerator, kSaturates), 1.0F, kShift,
                      Element::f32, method);
  const Expr result = divide(false, numerator, e.plus(kScale)) * kScale;
  // The quotient overflows for a huge x, which is then the answer, and is otherwise no smaller.
  return reinterpret<float>(min(reinterpret<int>(result), reinterpret<int>(numerator)));
}

}  // namespace

// Only < is ever used: Halide turns <= into the negation of >, which a NaN would pass.
Regime::Regime(const Logit &logit, const Method &method)
    : is_embedded(method.is_embedded), extreme(logit.extreme) {
  const Expr finite = finite_at_zero_beta(logit);
  const Expr t = logit.beta * finite;
  const Expr is_guarded = !logit.ordinary && !logit.extreme;
  lowered = is_guarded && t < -kFar;
  raised = is_guarded && kFar < t;
  vanished = !logit.ordinary && t < -kLimit;
  // Where it is embedded a NaN counts as a limit, because Halide's fast math must never meet one.
  const Expr is_limit = is_embedded ? magnitude_bits(kLimit) < magnitude_bits(t)
                                    : !logit.ordinary && (logit.extreme || kLimit < abs(t));
  shift = select(lowered || is_limit, kFarShift, select(raised, -kFarShift, 0.0F));
  x = select(is_limit, 0.0F, finite);
  numerator = select(vanished, signed_zero(logit.x), logit.x);
}

// Not by a product, which is several times slower on most CPUs where it underflows.
Expr Regime::restored(const Expr &value) const {
  if (is_embedded) return select(lowered, value * kFarScale, value);
  const Expr bits = rebiased_bits(magnitude(value), FLT_MIN / kFarScale);
  return select(lowered, reinterpret<float>(bits | reinterpret<uint32_t>(signed_zero(value))),
                value);
}

Expr Regime::value(const Exponential &e) const { return select(extreme, 0.0F, e.value()); }

Expr Regime::plus_one(const Exponential &e) const { return select(extreme, 1.0F, e.plus(1)); }

Expr Regime::derivative(const Expr &value) const {
  return unless_nan(select(vanished, signed_zero(-1.0F), restored(value)));
}

Expr Regime::unless_nan(const Expr &value) const {
  return select(is_embedded ? is_nan(numerator) : extreme && is_nan(numerator), numerator, value);
}

Expr sigmoid(const Logit &logit, Element accuracy, const Method &method) {
  const Regime regime(logit, method);
  const Expr one = regime.unless_nan(select(regime.vanished, 0.0F, 1.0F));
  return times_sigmoid(one, regime, logit.beta, accuracy, method);
}

Expr swish(const Logit &logit, Element accuracy, const Method &method) {
  if (method.is_embedded && is_const(logit.beta)) return clamped_silu(logit.x, method);
  const Regime regime(logit, method);
  return times_sigmoid(regime.numerator, regime, logit.beta, accuracy, method);
}

Slopes::Slopes(const Logit &logit, Element accuracy, const Method &method)
    : regime_(logit, method),
      beta_(logit.beta),
      is_rough_(accuracy != Element::f32),
      is_careful_(!is_rough_ && (!is_const(logit.beta) || method.is_embedded)) {
  const Exponential e(regime_.x, beta_, regime_.shift, for_derivative(accuracy), method);
  Expr denominator;
  if (accuracy == Element::bf16) {
    denominator = method.stage("exponential", regime_.plus_one(e));
  } else if (is_careful_) {
    const Halide::Tuple both = method.stager(
        "exponential", {regime_.value(e), select(1.0F < regime_.value(e), regime_.plus_one(e),
                                                 regime_.value(e) + 1.0F)});
    power_ = both[0];
    denominator = both[1];
  } else {
    power_ = method.stage("exponential", regime_.value(e));
    denominator = power_ + 1.0F;
  }
  reciprocal_ = method.stage("reciprocal", divide(is_rough_, 1.0F, denominator));
  // 1 - s cancels where s is near 1, which only bf16 can afford. e * s never does.
  complement_ = accuracy == Element::bf16 ? 1.0F - reciprocal_ : power_ * reciprocal_;
}

Expr Slopes::swish() const { return regime_.restored(regime_.numerator * reciprocal_); }

Expr Slopes::of_x() const {
  const Expr t = select(regime_.extreme, 0.0F, beta_ * regime_.x);
  Expr slope = (is_rough_ ? mul_add : fma)(t * reciprocal_, complement_, reciprocal_);
  if (is_careful_) {
    // Where s is small, t * (1 - s) rounds only once as beta * x - t * s.
    const Expr term =
        select(1.0F < power_, fma(beta_, regime_.x, t * reciprocal_ * -1.0F), t * complement_);
    slope = fma(term, reciprocal_, reciprocal_);
  }
  return regime_.derivative(slope);
}

std::pair<Expr, Expr> Slopes::of_beta() const {
  // Each factor takes half of the shift, so that neither underflows alone.
  const Expr half_scale = select(regime_.lowered || regime_.raised, 0x1p-40F, 1.0F);
  static_assert(0x1p-40F * 0x1p-40F == kFarScale);
  return {regime_.x * complement_ * half_scale, regime_.x * reciprocal_ * half_scale};
}

// It is even in t, so t is taken as negative. Then s is at most 1/2, and nothing in it cancels.
Expr curvature(Logit logit, Element accuracy, const Method &method) {
  logit.x = abs(logit.x);
  logit.beta = abs(logit.beta) * -1.0F;
  const Regime regime(logit, method);
  const Exponential e(regime.x, logit.beta, regime.shift, for_derivative(accuracy), method);
  const Expr s =
      divide(accuracy != Element::f32, 1.0F, method.stage("exponential", regime.plus_one(e)));
  const auto step = accuracy == Element::f32 ? fma : mul_add;
  const Expr bracket = step(logit.beta, regime.x, mul_add(logit.beta * regime.x * -2.0F, s, 2.0F));
  return regime.derivative(step(s * -1.0F, s, s) * bracket);
}

Expr product(const Expr &a, const Expr &b, const Expr &c, const Expr &are_moderate) {
  // Only two magnitudes above 1 can overflow, so scaling both down is exact.
  const Expr overflows = !are_moderate && FLT_MAX < abs(b * c) && 1.0F < abs(b) && 1.0F < abs(c);
  const Expr down = select(overflows, 0x1p-64F, 1.0F);
  const Expr up = select(overflows, 0x1p64F, 1.0F);
  return a * up * ((b * down) * (c * down)) * up;
}

}  // namespace sluice
