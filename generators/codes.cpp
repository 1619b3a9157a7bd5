#include "generators/codes.h"

#include "generators/logit.h"

namespace sluice {
namespace {

using Halide::Float;
using Halide::reinterpret;

constexpr int kExponentBits = 0x7f800000;
constexpr int kMantissaBits = 0x007fffff;
constexpr float kLargestFp8 = 448;
constexpr float kLargestInt8 = 127;
constexpr float kSmallestMaximum = 1e-10F;

Expr bits_of(const Expr &value) { return reinterpret<int32_t>(value); }

// Adding a number whose last place is worth the code's own does the rounding. That number's low
// bits already hold the code's exponent field, so the sum's low byte is the code.
Expr fp8_code(const Expr &value) {
  constexpr float kNaN = 480;  // what the code for NaN would be worth
  constexpr int kSmallestExponent = 127 - 6;
  const Expr saturated =
      min(bits_of(at_most(reinterpret<float>(magnitude_bits(value)), kLargestFp8)), bits_of(kNaN));
  const Expr exponent = max(saturated & kExponentBits, kSmallestExponent << 23);
  const Expr rounder = exponent + (exponent >> 20) + ((20 << 23) - (kSmallestExponent << 3));
  const Expr code = bits_of(reinterpret<float>(saturated) + reinterpret<float>(rounder));
  return code | ((bits_of(value) >> 24) & 0x80);
}

Expr int8_code(const Expr &value) {
  const Expr saturated = at_most(at_least(value, -kLargestInt8 - 1), kLargestInt8);
  const Expr is_number = saturated < kLargestInt8 + 1;
  return select(is_number, bits_of(saturated + 0x1.8p23F), 0);
}

Expr divide(const Expr &a, const Expr &b) {
  return primitive(Primitive::quotient, Float(32), {a, b});
}

}  // namespace

Expr quantize(Code code, const Expr &value, const Expr &scale) {
  const auto encode = code == Code::fp8 ? fp8_code : int8_code;
  return primitive(Primitive::narrow_byte, Halide::UInt(8), {encode(divide(value, scale))});
}

Expr scale_of_row(Code code, const Expr &value, const Expr &is_power_of_two) {
  // As integers, so that a NaN wins.
  const Expr largest =
      max(primitive(Primitive::row_maximum, Halide::Int(32), {magnitude_bits(value)}),
          bits_of(kSmallestMaximum));
  const Expr scale = magnitude_bits(
      divide(reinterpret<float>(largest), code == Code::fp8 ? kLargestFp8 : kLargestInt8));
  const Expr rounded_up = (min(scale, kExponentBits) + kMantissaBits) & kExponentBits;
  return reinterpret<float>(select(is_power_of_two, max(rounded_up, scale), scale));
}

}  // namespace sluice
