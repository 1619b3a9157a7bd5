#include "generators/sigmoid.h"

#include <cfloat>
#include <numbers>
#include <span>

#include "generators/coefficients.h"

namespace sluice {
namespace {

using Halide::Float;
using Halide::reinterpret;
using Halide::select;

// Ranges of u. Outside [kSaturated, kVanished] the result is a limit, which is selected rather than
// reached by underflow: that costs some CPUs a microcode assist.
constexpr float kSaturated = -120;
constexpr float kVanished = 200;
// Past kFar, 2^u is near overflow while the result is not yet zero. It is lowered by kFarShift
// binades, which still dwarfs the 1 added to it, and the quotient is lowered to match.
constexpr float kFar = 110;
constexpr float kFarShift = 80;
constexpr float kFarScale = 0x1p-80F;
static_assert(kOrdinary * std::numbers::log2e < kFar &&
              kVanished + 1 < kExtreme * std::numbers::log2e);

constexpr float kLog2eHigh = std::numbers::log2e_v<float>;
constexpr auto kLog2eLow = static_cast<float>(std::numbers::log2e - double{kLog2eHigh});

// Adding this rounds to an integer and leaves it in the low bits, biased as an f32 exponent.
constexpr float kRounder = 0x1.8p23F + 127;

std::span<const float> exp2_coefficients(Element accuracy) {
  if (accuracy == Element::f32) return kExp2F32;
  if (accuracy == Element::f16) return kExp2F16;
  return kExp2BF16;
}

// 2^u is mantissa * 2^(rounded - kRounder).
struct Power {
  Expr mantissa, rounded;
};

Power exponential(Element accuracy, const Expr &x, const Expr &beta) {
  const Expr slope = beta * kLog2eHigh;
  const Expr minus_slope = beta * -kLog2eHigh;
  const Expr rounded = mul_add(x, minus_slope, kRounder);
  const Expr exponent = rounded - kRounder;
  Expr f = mul_add(x, slope, exponent);  // exponent - u
  if (accuracy == Element::f32) {
    // Rounding the slope would cost tens of ULP, so what it lost is carried separately.
    const Expr slope_low = mul_add(beta, kLog2eLow, fma(beta, kLog2eHigh, minus_slope));
    f = mul_add(x, slope_low, fma(x, slope, exponent));
  }

  const std::span<const float> coefficients = exp2_coefficients(accuracy);
  Expr mantissa = coefficients.back();
  for (size_t i = coefficients.size() - 1; i-- > 0;) {
    // Only in the last two steps would rounding the product show in an f32 result.
    const auto step = accuracy == Element::f32 && i < 2 ? fma : mul_add;
    mantissa = step(mantissa, f, coefficients[i]);
  }
  return {mantissa, rounded};
}

Expr signed_zero(const Expr &value) {
  return reinterpret<float>(reinterpret<uint32_t>(value) & Expr(0x80000000U));
}

Expr power_of_two(const Expr &rounded) {
  return reinterpret<float>(reinterpret<uint32_t>(rounded) << 23);
}

// At beta 0 an infinite x would make u NaN, where the sigmoid is 1/2.
Logit with_finite_product(Logit logit) {
  const Expr bound = select(0.0F < abs(logit.beta), Float(32).max(), FLT_MAX);
  logit.x = select(logit.ordinary, logit.x, within(logit.x, bound));
  return logit;
}

}  // namespace

Sigmoid::Sigmoid(const Logit &logit, Element accuracy)
    : logit_(logit), rough_(accuracy != Element::f32) {
  const Power power = exponential(accuracy, logit.x, logit.beta);
  mantissa_ = power.mantissa;
  rounded_ = power.rounded;
  // A NaN in u counts as saturated, so swish() gives x itself: right for a NaN, and for infinity at
  // beta 0.
  unsaturated_ = logit.ordinary || (!logit.extreme && is_above(kSaturated));
  vanished_ = !logit.ordinary && is_above(kVanished);
  const Expr far = !logit.ordinary && !logit.extreme && is_above(kFar);
  scale_ = power_of_two(rounded_ - select(far, kFarShift, 0.0F));
  rescale_ = select(far, kFarScale, 1.0F);
  denominator_ = midway(select(unsaturated_, mul_add(mantissa_, scale_, 1.0F), 1.0F));
}

// Only < is ever used: Halide turns <= into the negation of >, which a NaN would pass.
Expr Sigmoid::is_above(float u) const { return kRounder + u < rounded_; }

Expr Sigmoid::divide(const Expr &numerator, const Expr &denominator) const {
  return primitive(rough_ ? Primitive::rough_quotient : Primitive::quotient, Float(32),
                   {numerator, denominator});
}

Expr Sigmoid::finish(const Expr &value, const Expr &where_vanished) const {
  return select(vanished_, where_vanished, value) * rescale_;
}

Expr Sigmoid::swish() const {
  return finish(divide(logit_.x, denominator_), signed_zero(logit_.x));
}

Slopes::Slopes(const Logit &logit, Element accuracy)
    : Sigmoid(with_finite_product(logit), accuracy), x_(logit.x) {
  reciprocal_ = divide(1.0F, denominator_);
  // 1 - s cancels where s is near 1, which only bf16 can afford. 2^u * s never does; but where s is
  // small, 1 - s is exact.
  if (accuracy == Element::bf16) {
    complement_ = select(unsaturated_, 1.0F - reciprocal_, 0.0F);
    return;
  }
  const Expr power = midway(select(unsaturated_, mantissa_ * scale_, 0.0F));
  complement_ = power * reciprocal_;
  if (!rough_) complement_ = select(1.0F < power, 1.0F - reciprocal_, complement_);
}

Expr Slopes::swish() const { return finish(x_ * reciprocal_, signed_zero(x_)); }

Expr Slopes::of_x() const {
  const Expr t = logit_.beta * logit_.x;
  // The complement is 0 long before the bound, which only keeps infinity out of the product.
  const Expr factor =
      (rough_ ? mul_add : fma)(select(logit_.ordinary, t, at_most(t, kExtreme)), complement_, 1.0F);
  Expr slope = factor * reciprocal_;
  if (!rough_) {
    // The remainder takes out the reciprocal's rounding, for less than a second divide would cost.
    slope = mul_add(fma(slope * -1.0F, denominator_, factor), reciprocal_, slope);
  }
  return finish(slope, -0.0F);
}

Expr Slopes::of_beta() const {
  // Here the complement stands alone, so it matters even where it is too small for f32: it is
  // raised by kFarShift binades, as the denominator is lowered at the other end.
  const Expr raised = !logit_.ordinary && !is_above(kSaturated);
  const Expr raised_complement =
      select(is_above(-kVanished), mantissa_ * power_of_two(rounded_ + kFarShift), 0.0F);
  const Expr x = select(logit_.ordinary, x_, within(x_, FLT_MAX));
  const Expr product = (x * select(raised, raised_complement, complement_)) * (x * reciprocal_);
  return finish(product, 0.0F) * select(raised, kFarScale, 1.0F);
}

}  // namespace sluice
