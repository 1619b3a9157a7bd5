// Shapes and strides for property tests, drawn so that every way of running a call is likely.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <random>

namespace sluice::testing {

// Rows and columns, of up to about 12,000 elements. Every magnitude of width is as likely.
inline std::array<int64_t, 2> random_shape(std::mt19937 &random) {
  const auto up_to = [&](double most) {
    return std::uniform_real_distribution<double>(0, most)(random);
  };
  const auto cols =
      static_cast<int64_t>(std::exp2(random() % 5 == 0 ? std::floor(up_to(10)) : up_to(12.5)));
  return {1 + static_cast<int64_t>(up_to(12000)) / cols, cols};
}

// A row stride and a column stride.
inline std::array<int64_t, 2> random_strides(int64_t rows, int64_t cols, bool may_broadcast,
                                             std::mt19937 &random) {
  const auto gap = static_cast<int64_t>(random() % 2 * (random() % 20));
  const auto step = static_cast<int64_t>(2 + random() % 4);
  switch (random() % (may_broadcast ? 12 : 8)) {
    case 0:
    case 1: return {cols + gap, 1};
    case 2: return {1, rows + gap};
    case 3:
      return random() % 4 == 0 ? std::array{step, rows * step + gap}
                               : std::array{cols * step + gap, step};
    case 8: return {0, 0};
    case 9: return {0, random() % 2 == 0 ? 1 : step};
    case 10:
    case 11: return {1 + gap, 0};
    default: return {cols, 1};
  }
}

}  // namespace sluice::testing
