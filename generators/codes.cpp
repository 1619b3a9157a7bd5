#include "generators/codes.h"

#include <bit>

namespace sluice {
namespace {

using Halide::reinterpret;

// Adding this rounds to an integer, and leaves it in the low bits.
constexpr float kRounder = 0x1.8p23F;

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

// A NaN gives 0.
Expr int8_code(const Expr &value) {
  const Expr rounded = bits_of(value + kRounder) - std::bit_cast<int>(kRounder);
  return narrow(Element::byte, select(value < kRounder, rounded, 0));
}

// E2M1 counts 0, 0.5, 1, 1.5, 2, 3, 4, 6: the steps double at 2 and at 4. As for FP8, a sum rounds
// to one. Its low bits then count the steps, and each doubling adds two. The code is in an int32.
Expr fp4_code(const Expr &steps) {
  constexpr int kDroppedBits = kMantissaBits - 1;
  const Expr size = at_most(magnitude(steps), largest_of(Code::fp4));
  const Expr binade = max(bits_of(size) & kExponentMask, std::bit_cast<int>(1.0F));
  // The 1 adds two steps, as twice the exponent of 1 is two short of a multiple of 8.
  const Expr sum =
      mul_add(reinterpret<float>(binade), static_cast<float>((1 << kDroppedBits) + 1), size);
  return ((bits_of(sum) + (binade >> kDroppedBits)) & 7) | (bits_of(steps) >> 28 & 8);
}

}  // namespace

Expr saturated_code(Code code, const Expr &steps, bool is_exact) {
  const float largest = largest_of(code);
  if (code == Code::fp4) return fp4_code(steps);
  if (code == Code::int8) return int8_code(at_most(at_least(steps, -largest - 1), largest));
  return fp8_code(at_most(magnitude(steps), largest), steps, is_exact);
}

Expr code_in_range(Code code, const Expr &steps, bool is_exact) {
  if (code == Code::fp4) return fp4_code(steps);
  return code == Code::int8 ? int8_code(steps) : fp8_code(magnitude(steps), steps, is_exact);
}

Expr value_of_fp8(const Expr &code) {
  const Expr bits = Halide::cast<int32_t>(code);
  const Expr normal =
      reinterpret<float>((bits << kFp8DroppedBits) + std::bit_cast<int>(kSmallestNormalFp8 / 2));
  // The second is the value of a subnormal code, and is the smaller only for one.
  return at_most(normal, mul_add(normal, 2.0F, -kSmallestNormalFp8));
}

}  // namespace sluice
