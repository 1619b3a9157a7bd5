#include "generators/scaling.h"

#include <bit>
#include <cfloat>

namespace sluice {
namespace {

using Halide::cast;
using Halide::reinterpret;

constexpr int kMantissaMask = 0x007fffff;
constexpr int kExponentOfOne = 127;
constexpr float kSmallestMaximum = 1e-10F;
constexpr int kE8m0Nan = 0xff;
constexpr int kFp8Nan = 0x7f;

Expr divide(const Expr &a, const Expr &b) {
  return primitive(Primitive::quotient, Halide::Float(32), {a, b});
}

// As integers, so that a NaN stays.
Expr floored(const Expr &size, float floor) {
  return reinterpret<float>(max(reinterpret<int>(size), std::bit_cast<int>(floor)));
}

Expr f32_scale(float qmax, const Expr &largest, const Expr &is_power_of_two) {
  const Expr scale = magnitude_bits(divide(floored(largest, kSmallestMaximum), qmax));
  const Expr rounded_up = (min(scale, kExponentMask) + kMantissaMask) & kExponentMask;
  return reinterpret<float>(select(is_power_of_two, max(rounded_up, scale), scale));
}

// 127 + ceil(log2(largest / qmax)), exactly: the difference of the bits has the difference of the
// exponents, and one more where the mantissa is larger than qmax's.
Expr e8m0_scale(float qmax, const Expr &largest) {
  const Expr difference = largest - std::bit_cast<int>(qmax);
  const Expr finite = max(((difference + kMantissaMask) >> kMantissaBits) + kExponentOfOne, 0);
  return cast<uint8_t>(
      select(largest < kExponentMask, finite, largest == kExponentMask, kE8m0Nan - 1, kE8m0Nan));
}

// The reciprocal of the largest scale is subnormal, and all the bits of NaN's are set.
Expr e8m0_reciprocal(const Expr &scale) {
  const Expr exponent = 2 * kExponentOfOne - cast<int32_t>(scale);
  return reinterpret<float>(
      select(exponent < 0, -1, max(exponent << kMantissaBits, 1 << (kMantissaBits - 1))));
}

}  // namespace

Expr Scaling::scale(const Expr &largest) const {
  const float qmax = largest_of(code_of(format));
  if (!has_byte_scales(format)) return f32_scale(qmax, largest, 0.0F < setting);
  if (format != Format::nvfp4) return e8m0_scale(qmax, largest);
  const Expr scaled = setting * reinterpret<float>(largest);
  const Expr wanted = is_exact ? divide(scaled, qmax) : scaled * (1 / qmax);
  return saturated_code(Code::fp8, magnitude(wanted), is_exact);
}

Expr Scaling::factor(const Expr &scale) const {
  // An f32 scale has a reciprocal. The floor is for a vector's spare lanes, which hold 0.
  if (!has_byte_scales(format)) return is_exact ? scale : divide(1.0F, floored(scale, FLT_MIN));
  if (format != Format::nvfp4) return e8m0_reciprocal(scale);
  // A scale rounds to 0 only for values so small that any large divisor gives them codes of 0.
  const Expr divisor = select(scale == 0, 1.0F, value_of_fp8(scale));
  return is_exact ? divisor : divide(1.0F, divisor);
}

Expr Scaling::code(const Expr &value, const Expr &factor) const {
  // Only an infinity saturates.
  if (format == Format::mxfp8 || format == Format::mxfp4)
    return saturated_code(code_of(format), value * factor, is_exact);
  const Expr scaled = format == Format::nvfp4 ? value * setting : value;
  return code_in_range(code_of(format), is_exact ? divide(scaled, factor) : scaled * factor,
                       is_exact);
}

Expr Scaling::pair(const Expr &even, const Expr &odd, const Expr &scale) const {
  const Expr kept = select(scale == (format == Format::nvfp4 ? kFp8Nan : kE8m0Nan), 0, 0xff);
  return cast<uint8_t>((even | odd << 4) & kept);
}

}  // namespace sluice
