#include "generators/sigmoid.h"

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
// Magnitudes of beta * x: just under kFar / log2(e), and just over kVanished / log2(e).
constexpr float kOrdinary = 76;
constexpr float kExtreme = 141;

constexpr float kLog2eHigh = std::numbers::log2e_v<float>;
constexpr auto kLog2eLow = static_cast<float>(std::numbers::log2e - double{kLog2eHigh});
constexpr float kLargestBeta = 0x1.6p127F;  // so that beta * log2(e) is finite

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

// Integers that order as the magnitudes do, with NaN above infinity.
Expr magnitude_bits(const Expr &stored) {
  const Halide::Type bits = Halide::Int(stored.type().bits());
  return reinterpret(bits, stored) & bits.max();
}

// The same for negative values; positive ones come below them all.
Expr negative_magnitude_bits(const Expr &stored) {
  const Halide::Type bits = Halide::Int(stored.type().bits());
  return reinterpret(bits, stored) ^ bits.min();
}

Expr bounded_beta(const Expr &beta) { return at_most(at_least(beta, -kLargestBeta), kLargestBeta); }

// The magnitude of x at which that of beta * x reaches `t`; infinite for beta 0.
Expr reach(float t, const Expr &beta) { return t / abs(bounded_beta(beta)); }

Range range_from(Element element, const Expr &magnitude, const Expr &ordinary_limit,
                 const Expr &extent, const Expr &beta) {
  const auto bits = [&](const Expr &limit) { return magnitude_bits(narrow(element, limit)); };
  return {primitive(Primitive::all_below, Halide::Bool(), {magnitude, bits(ordinary_limit)}),
          primitive(Primitive::all_below, Halide::Bool(), {bits(reach(kExtreme, beta)), extent})};
}

}  // namespace

Range range_of(Element element, const Expr &stored, const Expr &beta) {
  const Expr magnitude = magnitude_bits(stored);
  return range_from(element, magnitude, reach(kOrdinary, beta), magnitude, beta);
}

Sigmoid::Sigmoid(Element accuracy, const Expr &x, const Expr &beta, const Range &range)
    : rough_(accuracy != Element::f32), x_(x) {
  const auto [mantissa, rounded] = exponential(accuracy, x, bounded_beta(beta));
  // Only < is used: Halide turns <= into the negation of >, which a NaN would pass. A NaN in u
  // counts as saturated, giving x itself, which is right for a NaN and for infinity at beta 0.
  const Expr unsaturated = range.ordinary || (!range.saturated && kRounder + kSaturated < rounded);
  const Expr far = !range.ordinary && !range.saturated && kRounder + kFar < rounded;
  vanished_ = !range.ordinary && kRounder + kVanished < rounded;

  const Expr lowered = rounded - select(far, kFarShift, 0.0F);
  const Expr scale = reinterpret<float>(reinterpret<uint32_t>(lowered) << 23);
  denominator_ = select(unsaturated, mul_add(mantissa, scale, 1.0F), 1.0F);
  rescale_ = select(far, kFarScale, 1.0F);
}

Expr Sigmoid::times(const Expr &value) const {
  const Expr quotient = primitive(rough_ ? Primitive::rough_quotient : Primitive::quotient,
                                  Float(32), {value, denominator_});
  return select(vanished_, signed_zero(value), quotient) * rescale_;
}

Expr Sigmoid::swish() const { return times(x_); }

Expr Gating::gate(const Expr &value) const { return at_most(value, gate_max); }

Expr Gating::up(const Expr &value) const {
  return at_most(at_least(value, up_limit * -1.0F), up_limit) + up_offset;
}

Range Gating::range_of(Element element, const Expr &stored) const {
  // The clamp only lowers a gate: it can take one out of the ordinary range, or bring a positive
  // one back from saturation.
  const Expr limit = reach(kOrdinary, beta);
  return range_from(element, magnitude_bits(stored), select(limit * -1.0F < gate_max, limit, 0.0F),
                    negative_magnitude_bits(stored), beta);
}

}  // namespace sluice
