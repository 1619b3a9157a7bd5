// How a group's largest magnitude gives its scale, and that gives its codes.
#pragma once

#include "generators/codes.h"

namespace sluice {

// The first two have f32 scales, the MX ones E8M0, and NVFP4 FP8.
enum class Format : uint8_t { fp8, int8, mxfp8, mxfp4, nvfp4 };

constexpr Code code_of(Format format) {
  if (format == Format::mxfp4 || format == Format::nvfp4) return Code::fp4;
  return format == Format::int8 ? Code::int8 : Code::fp8;
}

constexpr bool has_byte_scales(Format format) { return format >= Format::mxfp8; }

struct Scaling {
  Format format;
  Expr setting;  // NVFP4's global scale; for f32 scales, whether they are powers of two
  bool is_exact;

  // As it is stored, for a group whose largest magnitude_bits are these.
  [[nodiscard]] Expr scale(const Expr &largest) const;
  // What code() needs of that scale: a divisor or its reciprocal.
  [[nodiscard]] Expr factor(const Expr &scale) const;
  [[nodiscard]] Expr code(const Expr &value, const Expr &factor) const;
  // The byte for two FP4 codes. They have no NaN, so they are 0 where their scale is one.
  [[nodiscard]] Expr pair(const Expr &even, const Expr &odd, const Expr &scale) const;
};

}  // namespace sluice
