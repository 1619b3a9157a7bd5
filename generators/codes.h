// The 8-bit formats that a result can be quantised to.
#pragma once

#include "generators/primitives.h"

namespace sluice {

enum class Code : uint8_t { fp8, int8 };

// value / scale, rounded to nearest and saturated. If `is_exact`, ties go to even. Otherwise the
// value is an approximation itself, and either way will do.
Expr quantize_saturating(Code code, const Expr &value, const Expr &scale, bool is_exact);

// The same, for a scale from scale_for(), which leaves nothing to saturate.
Expr quantize_in_range(Code code, const Expr &value, const Expr &scale, bool is_exact);

// The scale that takes the f32 with these magnitude_bits to the format's largest value.
Expr scale_for(Code code, const Expr &largest, const Expr &is_power_of_two);

}  // namespace sluice
