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

// E4M3 has a sign, four bits of exponent and three of mantissa. A magnitude with exponent e is m
// steps of 2^(e - 3), with m from 8 to 16, and its code is 8 * (e + 6) + m. Subnormals have the
// steps of e = -6. So:
//   1. `rounder` is 2^e, with 8 * (e + 127) in its lowest bits.
//   2. Adding 2^-20 of the magnitude rounds that to whole steps, and adds m to those bits.
//   3. The lowest seven bits are then the code, plus a constant. Saturating keeps the sign.
Expr fp8_code(const Expr &magnitude_bits, const Expr &signed_value) {
  constexpr int kCodeMantissaBits = 3;
  constexpr int kSmallestExponent = 127 - 6;
  constexpr int kNaN = std::bit_cast<int>(480.0F);  // what its code would be worth
  const Expr magnitude = min(magnitude_bits, kNaN);
  const Expr exponent = max(magnitude >> kMantissaBits, kSmallestExponent);
  const Expr rounder = exponent * ((1 << kMantissaBits) + (1 << kCodeMantissaBits));
  const Expr sum = mul_add(reinterpret<float>(magnitude), 0x1p-20F, reinterpret<float>(rounder));
  constexpr int kExcess = (kSmallestExponent << kCodeMantissaBits) & 0x7f;
  const Expr code = narrow(Element::byte, bits_of(sum) & 0x7f) - kExcess;
  return (code & 0x7f) | (narrow(Element::byte, bits_of(signed_value)) & 0x80);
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

Expr quantize_saturating(Code code, const Expr &value, const Expr &scale) {
  const Expr steps = divide(value, scale);
  if (code == Code::int8)
    return int8_code(at_most(at_least(steps, -kLargestInt8 - 1), kLargestInt8));
  return fp8_code(bits_of(at_most(reinterpret<float>(magnitude_bits(steps)), kLargestFp8)), steps);
}

Expr quantize_in_range(Code code, const Expr &value, const Expr &scale) {
  const Expr steps = divide(value, scale);
  return code == Code::int8 ? int8_code(steps) : fp8_code(magnitude_bits(steps), steps);
}

Expr scale_for(Code code, const Expr &largest, const Expr &is_power_of_two) {
  const Expr floored = reinterpret<float>(max(largest, bits_of(kSmallestMaximum)));
  const Expr scale =
      magnitude_bits(divide(floored, code == Code::fp8 ? kLargestFp8 : kLargestInt8));
  const Expr rounded_up = (min(scale, kExponentMask) + kMantissaMask) & kExponentMask;
  return reinterpret<float>(select(is_power_of_two, max(rounded_up, scale), scale));
}

}  // namespace sluice
