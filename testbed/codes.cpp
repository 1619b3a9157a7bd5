#include "testbed/codes.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sluice::testing {
namespace {

constexpr uint32_t kFp8NaN = 0x7f;

// The format's codes below `Count` stand for rising magnitudes, and the next bit is their sign.
template <uint32_t Count>
uint32_t nearest_float(const ElementType &format, double value) {
  static const auto values = [&] {
    std::array<double, Count> all{};
    for (uint32_t code = 0; code < Count; ++code) all[code] = code_value(format, code);
    return all;
  }();
  const double magnitude = std::abs(value);
  const uint32_t sign = std::signbit(value) ? std::bit_ceil(Count) : 0;
  const uint32_t below = std::ranges::upper_bound(values, magnitude) - values.begin() - 1;
  if (below == Count - 1) return sign | below;
  const double middle = (values[below] + values[below + 1]) / 2;
  return sign | (magnitude < middle || (magnitude == middle && below % 2 == 0) ? below : below + 1);
}

}  // namespace

double code_value(const ElementType &format, uint32_t code) {
  if (format.dtype == SLUICE_U8) return code;
  if (format.dtype == SLUICE_I8) return static_cast<int8_t>(code);
  if (format.dtype == SLUICE_E8M0)
    return code == 255 ? NAN : std::ldexp(1, static_cast<int>(code) - 127);
  if (format.dtype == SLUICE_FP4_E2M1X2)
    return std::array{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0}[code & 7] * (code < 8 ? 1 : -1);
  if ((code & 0x7f) == kFp8NaN) return NAN;
  const auto exponent = static_cast<int>(code >> 3 & 15);
  const double mantissa = (code & 7) / 8.0;
  const double magnitude = exponent == 0 ? mantissa / 64 : std::ldexp(1 + mantissa, exponent - 7);
  return code < 128 ? magnitude : -magnitude;
}

uint32_t nearest_code(const ElementType &format, double value) {
  if (std::isnan(value)) return format.dtype == SLUICE_FP8_E4M3 ? kFp8NaN : 0;
  if (format.dtype == SLUICE_FP8_E4M3) return nearest_float<kFp8NaN>(format, value);
  if (format.dtype == SLUICE_FP4_E2M1X2) return nearest_float<8>(format, value);
  const double lowest = format.dtype == SLUICE_I8 ? -128 : 0;
  return static_cast<uint8_t>(std::lrint(std::clamp(value, lowest, lowest + 255)));
}

float dynamic_scale(const ElementType &format, float largest, bool power_of_two) {
  const float scale =
      (largest < 1e-10F ? 1e-10F : largest) / (format.dtype == SLUICE_I8 ? 127.0F : 448.0F);
  return power_of_two ? static_cast<float>(std::exp2(std::ceil(std::log2(double{scale})))) : scale;
}

uint32_t e8m0_scale(const ElementType &format, float largest) {
  if (std::isnan(largest)) return 255;
  const double qmax = format.dtype == SLUICE_FP8_E4M3 ? 448 : 6;
  return static_cast<uint32_t>(std::clamp(127 + std::ceil(std::log2(largest / qmax)), 0.0, 254.0));
}

}  // namespace sluice::testing
