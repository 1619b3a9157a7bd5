#include "testbed/codes.h"

#include <algorithm>
#include <cmath>

namespace sluice::testing {
namespace {

constexpr uint32_t kFp8NaN = 0x7f;

uint32_t nearest_fp8(double magnitude) {
  static const auto values = [] {
    std::array<double, kFp8NaN> all{};
    for (uint32_t code = 0; code < kFp8NaN; ++code) all[code] = code_value(kFp8, code);
    return all;
  }();
  const uint32_t below = std::ranges::upper_bound(values, magnitude) - values.begin() - 1;
  if (below == kFp8NaN - 1) return below;
  const double middle = (values[below] + values[below + 1]) / 2;
  return magnitude < middle || (magnitude == middle && below % 2 == 0) ? below : below + 1;
}

}  // namespace

double code_value(const ElementType &format, uint32_t code) {
  if (format.dtype == SLUICE_U8) return code;
  if (format.dtype == SLUICE_I8) return static_cast<int8_t>(code);
  if ((code & 0x7f) == kFp8NaN) return NAN;
  const auto exponent = static_cast<int>(code >> 3 & 15);
  const double mantissa = (code & 7) / 8.0;
  const double magnitude = exponent == 0 ? mantissa / 64 : std::ldexp(1 + mantissa, exponent - 7);
  return code < 128 ? magnitude : -magnitude;
}

uint32_t nearest_code(const ElementType &format, double value) {
  if (std::isnan(value)) return format.dtype == SLUICE_FP8_E4M3 ? kFp8NaN : 0;
  if (format.dtype == SLUICE_FP8_E4M3)
    return nearest_fp8(std::abs(value)) | (std::signbit(value) ? 128 : 0);
  const double lowest = format.dtype == SLUICE_I8 ? -128 : 0;
  return static_cast<uint8_t>(std::lrint(std::clamp(value, lowest, lowest + 255)));
}

float dynamic_scale(const ElementType &format, float largest, bool power_of_two) {
  const float scale =
      (largest < 1e-10F ? 1e-10F : largest) / (format.dtype == SLUICE_I8 ? 127.0F : 448.0F);
  return power_of_two ? static_cast<float>(std::exp2(std::ceil(std::log2(double{scale})))) : scale;
}

}  // namespace sluice::testing
