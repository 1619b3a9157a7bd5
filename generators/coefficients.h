// Minimax polynomials, constant term first. Written by fit_coefficients.py.
#pragma once

#include <array>

namespace sluice {

// 2^-f on [-0.5001, 0.5001], to a relative 3.0e-09.
inline constexpr std::array kExp2NearestF32{
    0x1.000000p+0F,
    -0x1.62e430p-1F,
    0x1.ebfbdcp-3F,
    -0x1.c6af7cp-5F,
    0x1.3b2de0p-7F,
    -0x1.5f0838p-10F,
    0x1.416b7ap-13F,
};

// 2^-f on [-0.5001, 0.5001], to a relative 2.6e-06.
inline constexpr std::array kExp2NearestF16{
    0x1.ffffe8p-1F,
    -0x1.62e0dep-1F,
    0x1.ec06b8p-3F,
    -0x1.ca140ep-5F,
    0x1.399dccp-7F,
};

// 2^-f on [-0.5001, 0.5001], to a relative 7.5e-05.
inline constexpr std::array kExp2NearestBF16{
    0x1.fff690p-1F,
    -0x1.62f31cp-1F,
    0x1.f0deb4p-3F,
    -0x1.c3f7dep-5F,
};

// 2^f on [0, 1], to a relative 2.6e-06.
inline constexpr std::array kExp2FloorF16{
    0x1.00002cp+0F,
    0x1.62d158p-1F,
    0x1.ee7a62p-3F,
    0x1.aa0f32p-5F,
    0x1.bb85a6p-7F,
};

// 2^f on [0, 1], to a relative 7.5e-05.
inline constexpr std::array kExp2FloorBF16{
    0x1.fff634p-1F,
    0x1.644444p-1F,
    0x1.cefc68p-3F,
    0x1.3f96acp-4F,
};

}  // namespace sluice
