// Minimax polynomials for 2^-f where |f| <= 0.5001, constant term first.
// Written by fit_coefficients.py.
#pragma once

#include <array>

namespace sluice {
// clang-format off

// Relative error 3.0e-09.
inline constexpr std::array kExp2F32{
    0x1.000000p+0F,
    -0x1.62e430p-1F,
    0x1.ebfbdcp-3F,
    -0x1.c6af7cp-5F,
    0x1.3b2de0p-7F,
    -0x1.5f0838p-10F,
    0x1.416b7ap-13F,
};

// Relative error 2.6e-06.
inline constexpr std::array kExp2F16{
    0x1.ffffe8p-1F,
    -0x1.62e0dep-1F,
    0x1.ec06b8p-3F,
    -0x1.ca140ep-5F,
    0x1.399dccp-7F,
};

// Relative error 7.5e-05.
inline constexpr std::array kExp2BF16{
    0x1.fff690p-1F,
    -0x1.62f31cp-1F,
    0x1.f0deb4p-3F,
    -0x1.c3f7dep-5F,
};

// clang-format on
}  // namespace sluice
