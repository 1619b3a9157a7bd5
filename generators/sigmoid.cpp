#include "generators/sigmoid.h"

#include <numbers>
#include <span>

#include "generators/coefficients.h"

namespace sluice {
namespace {

using Halide::Float;
using Halide::reinterpret;
using Halide::select;

// Ranges of u. Outside [kSaturated, kVanished] the result is a limit and 2^u is not computed, so
// such inputs never underflow, which costs some CPUs a microcode assist.
constexpr float kSaturated = -120;
constexpr float kVanished = 200;
// Past kFar, 2^u is near overflow while the result is not yet zero. It is lowered by kFarShift
// binades, which still dwarfs the 1 added to it, and the quotient is lowered to match.
constexpr float kFar = 110;
constexpr float kFarShift = 80;
constexpr float kFarScale = 0x1p-80F;
constexpr float kOrdinary = 76;  // just under kFar / log2(e)

constexpr float kLog2eHigh = std::numbers::log2e_v<float>;
constexpr auto kLog2eLow = static_cast<float>(std::numbers::log2e - double{kLog2eHigh});
constexpr float kLargestBeta = 0x1.6p127F;  // so that beta * log2(e) is finite

// Adding this rounds to an integer and leaves it in the low bits, biased as an f32 exponent.
constexpr float kRounder = 0x1.8p23F + 127;

// 2^u as mantissa * 2^exponent.
struct Power {
  Expr mantissa;
  Expr exponent;  // its floor counts
  Expr rounded;   // exponent + kRounder
};

std::span<const float> exp2_coefficients(Element accuracy, bool from_floor) {
  if (accuracy == Element::f32) return kExp2NearestF32;
  if (accuracy == Element::f16) return from_floor ? kExp2FloorF16 : kExp2NearestF16;
  return from_floor ? kExp2FloorBF16 : kExp2NearestBF16;
}

Expr exp2_polynomial(Element accuracy, bool from_floor, const Expr &f) {
  const std::span<const float> coefficients = exp2_coefficients(accuracy, from_floor);
  Expr sum = coefficients.back();
  for (size_t i = coefficients.size() - 1; i-- > 0;) {
    // Only in the last two steps would rounding the product show in an f32 result.
    const auto step = accuracy == Element::f32 && i < 2 ? fma : mul_add;
    sum = step(sum, f, coefficients[i]);
  }
  return sum;
}

// One operation shorter than split_at_nearest, but u's own rounding is too coarse for f32.
Power split_at_floor(Element accuracy, const Expr &u) {
  const Expr f = primitive(Primitive::fraction, Float(32), {u});
  return {.mantissa = exp2_polynomial(accuracy, true, f), .exponent = u, .rounded = {}};
}

Power split_at_nearest(Element accuracy, const Expr &x, const Expr &beta) {
  const Expr slope = beta * kLog2eHigh;
  const Expr rounded = mul_add(x, beta * -kLog2eHigh, kRounder);
  const Expr exponent = rounded - kRounder;
  Expr f = mul_add(x, slope, exponent);  // exponent - u
  if (accuracy == Element::f32) {
    // Rounding the slope would cost tens of ULP, so what it lost is carried separately.
    const Expr slope_low = mul_add(beta, kLog2eLow, fma(beta, kLog2eHigh, beta * -kLog2eHigh));
    f = mul_add(x, slope_low, fma(x, slope, exponent));
  }
  return {exp2_polynomial(accuracy, false, f), exponent, rounded};
}

// power * 2^-shift + addend
Expr scale_and_add(const Arithmetic &arithmetic, const Power &power, const Expr &shift,
                   const Expr &addend) {
  if (arithmetic.native_scaling) {
    return primitive(Primitive::scale, Float(32), {power.mantissa, power.exponent - shift}) + addend;
  }
  const Expr scale = reinterpret<float>(reinterpret<uint32_t>(power.rounded - shift) << 23);
  return mul_add(power.mantissa, scale, addend);
}

Expr signed_zero(const Expr &value) {
  return reinterpret<float>(reinterpret<uint32_t>(value) & Expr(0x80000000U));
}

Expr magnitude_bits(const Expr &stored) {
  const Halide::Type bits = Halide::Int(stored.type().bits());
  return reinterpret(bits, stored) & bits.max();
}

}  // namespace

Expr ordinary_limit(const Expr &beta) { return kOrdinary / at_least(abs(beta), 0x1p-100F); }

Expr all_within(Element element, const Expr &stored, const Expr &limit) {
  return primitive(Primitive::all_below, Halide::Bool(),
                   {magnitude_bits(stored), magnitude_bits(narrow(element, limit))});
}

Sigmoid::Sigmoid(const Arithmetic &arithmetic, const Expr &x, const Expr &beta,
                 const Expr &ordinary)
    : rough_(arithmetic.accuracy != Element::f32) {
  const Expr safe_beta = at_most(at_least(beta, -kLargestBeta), kLargestBeta);
  const Expr u = x * (safe_beta * -kLog2eHigh);
  // Only < is used: Halide turns <= into the negation of >, which a NaN would pass. A NaN in u
  // counts as saturated, giving x itself, which is right for a NaN and for infinity at beta 0.
  const Expr unsaturated = ordinary || kSaturated < u;
  const Expr vanished = !ordinary && kVanished < u;
  const Expr far = !ordinary && kFar < u;
  const Expr shift = select(far, kFarShift, 0.0F);
  rescale_ = select(far, kFarScale, 1.0F);
  x_ = select(vanished, signed_zero(x), x);

  if (rough_ && arithmetic.native_scaling) {
    const Expr bounded = select(vanished, 0.0F, select(unsaturated, u, kSaturated));
    const Power power = split_at_floor(arithmetic.accuracy, bounded);
    denominator_ = scale_and_add(arithmetic, power, shift, 1.0F);
  } else {
    const Power power =
        split_at_nearest(arithmetic.accuracy, select(unsaturated, x_, 0.0F), safe_beta);
    denominator_ = select(unsaturated, scale_and_add(arithmetic, power, shift, 1.0F), 1.0F);
  }
}

Expr Sigmoid::divide(const Expr &numerator) const {
  return primitive(rough_ ? Primitive::rough_quotient : Primitive::quotient, Float(32),
                   {numerator, denominator_});
}

Expr Sigmoid::swish() const { return divide(x_) * rescale_; }

Expr Gating::gate(const Expr &value) const { return at_most(value, gate_max); }

Expr Gating::up(const Expr &value) const {
  return at_most(at_least(value, up_limit * -1.0F), up_limit) + up_offset;
}

Expr Gating::ordinary_gate_limit() const {
  const Expr limit = ordinary_limit(beta);
  return select(limit * -1.0F < gate_max, limit, 0.0F);
}

}  // namespace sluice
