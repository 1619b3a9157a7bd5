#include "generators/codes.h"

#include <bit>

namespace sluice {
namespace {

using Halide::Float;
using Halide::reinterpret;

constexpr int kMantissaBits = 23;
constexpr int kExponentMask = 0x7f800000;
constexpr int kMantissaMask = 0x007fffff;
constexpr float kLargestFp8 = 448;
constexpr float kLargestInt8 = 127;
constexpr float kSmallestMaximum = 1e-10F;

Expr bits_of(const Expr &value) { return reinterpret<int32_t>(value); }

// E4M3 has a sign, four bits of exponent and three of mantissa. Below its smallest normal value the
// steps stay the same.
constexpr int kFp8DroppedBits = kMantissaBits - 3;
constexpr float kSmallestNormalFp8 = 0x1p-6F;

// Adding a number whose last place is worth one step rounds to it, with ties to even.
Expr nearest_fp8(const Expr &size) {
  const Expr binade = reinterpret<float>(
      max(bits_of(size) & kExponentMask, std::bit_cast<int>(kSmallestNormalFp8)));
  constexpr float kToLastPlace = 1 << kFp8DroppedBits;
  return mul_add(binade, -kToLastPlace, mul_add(binade, kToLastPlace, size));
}

// A code is the leading bits of a rebiased f32. Narrowing saturates a NaN to 127, which is its
// code, and keeps the sign of the value.
Expr fp8_code(const Expr &size, const Expr &signed_value, bool is_exact) {
  const Expr bits = rebiased_bits(is_exact ? nearest_fp8(size) : size, kSmallestNormalFp8);
  const Expr code = reinterpret<int32_t>((bits + (1 << (kFp8DroppedBits - 1))) >> kFp8DroppedBits);
  const Expr sign = narrow(Element::byte, bits_of(signed_value)) & 0x80;
  return primitive(Primitive::narrow_fp8, Halide::UInt(8),
                   {signed_value, narrow(Element::byte, code) | sign});
}

// Adding kRounder rounds to an integer, and leaves it in the low bits. A NaN gives 0.
Expr int8_code(const Expr &value) {
  constexpr float kRounder = 0x1.8p23F;
  const Expr rounded = bits_of(value + kRounder) - std::bit_cast<int>(kRounder);
  return narrow(Element::byte, select(value < kRounder, rounded, 0));
}

Expr divide(const Expr &a, const Expr &b) {
  return primitive(Primitive::quotient, Float(32), {a, b});
}

}  // namespace

Expr quantize_saturating(Code code, const Expr &value, const Expr &scale, bool is_exact) {
  const Expr steps = primitive(is_exact ? Primitive::quotient : Primitive::shared_quotient,
                               Float(32), {value, scale});
  if (code == Code::int8)
    return int8_code(at_most(at_least(steps, -kLargestInt8 - 1), kLargestInt8));
  return fp8_code(at_most(magnitude(steps), kLargestFp8), steps, is_exact);
}

Expr quantize_in_range(Code code, const Expr &value, const Expr &scale, bool is_exact) {
  // Such a scale always has a reciprocal.
  const Expr steps = is_exact ? divide(value, scale) : value * divide(1.0F, scale);
  return code == Code::int8 ? int8_code(steps) : fp8_code(magnitude(steps), steps, is_exact);
}

Expr scale_for(Code code, const Expr &largest, const Expr &is_power_of_two) {
  const Expr floored = reinterpret<float>(max(largest, bits_of(kSmallestMaximum)));
  const Expr scale =
      magnitude_bits(divide(floored, code == Code::fp8 ? kLargestFp8 : kLargestInt8));
  const Expr rounded_up = (min(scale, kExponentMask) + kMantissaMask) & kExponentMask;
  return reinterpret<float>(select(is_power_of_two, max(rounded_up, scale), scale));
}

}  // namespace sluice
