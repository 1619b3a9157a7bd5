#include "testbed/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace sluice::testing {
namespace {

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

int binade(double value) {
  return static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 2047) - 1023;
}

}  // namespace

double ElementType::decode(uint32_t bits) const {
  const uint32_t sign_bit = 1U << (8 * size - 1);
  const auto exponent = static_cast<int>((bits & (sign_bit - 1)) >> mantissa_bits);
  const uint32_t mantissa = bits & ((1U << mantissa_bits) - 1);
  double magnitude = mantissa == 0 ? INFINITY : NAN;
  if (exponent <= 2 * max_exponent) {
    const uint32_t significand = mantissa | (exponent > 0 ? 1U << mantissa_bits : 0);
    magnitude = significand * power_of_two(std::max(exponent, 1) - max_exponent - mantissa_bits);
  }
  return (bits & sign_bit) != 0 ? -magnitude : magnitude;
}

uint32_t ElementType::encode(double value) const {
  const uint32_t sign = std::signbit(value) ? 1U << (8 * size - 1) : 0;
  const uint32_t infinity = static_cast<uint32_t>(2 * max_exponent + 1) << mantissa_bits;
  if (std::isnan(value)) return sign | infinity | 1U << (mantissa_bits - 1);
  if (binade(value) > max_exponent) return sign | infinity;
  const int exponent = std::max(binade(value), 1 - max_exponent);
  // The significand's leading bit carries into the exponent field, as does rounding up.
  const auto significand = static_cast<uint32_t>(std::rint(std::abs(value) / ulp(value)));
  return sign |
         ((static_cast<uint32_t>(exponent + max_exponent - 1) << mantissa_bits) + significand);
}

double ElementType::ulp(double magnitude) const {
  return power_of_two(std::clamp(binade(magnitude), 1 - max_exponent, max_exponent) -
                      mantissa_bits);
}

uint32_t ElementType::load(const std::byte *data, int64_t index) const {
  if (size == 1) return static_cast<uint8_t>(data[index]);
  uint32_t wide = 0;
  uint16_t narrow = 0;
  if (size == 4) std::memcpy(&wide, data + 4 * index, 4);
  if (size == 2) std::memcpy(&narrow, data + 2 * index, 2);
  return wide | narrow;
}

void ElementType::store(std::byte *data, int64_t index, uint32_t bits) const {
  const auto narrow = static_cast<uint16_t>(bits);
  if (size == 1) data[index] = static_cast<std::byte>(bits);
  if (size == 4) std::memcpy(data + 4 * index, &bits, 4);
  if (size == 2) std::memcpy(data + 2 * index, &narrow, 2);
}

const ElementType &element_type(const std::string &name) {
  for (const ElementType &type : kElementTypes) {
    if (type.name == name) return type;
  }
  throw std::invalid_argument("unknown type '" + name + "': use f32, f16 or bf16");
}

}  // namespace sluice::testing
