// The 8-bit formats that a result can be quantised to.
#pragma once

#include "generators/primitives.h"

namespace sluice {

enum class Code : uint8_t { fp8, int8 };

// value / scale, rounded to nearest even and saturated.
Expr quantize(Code code, const Expr &value, const Expr &scale);

// The scale that takes the largest magnitude in the row to the format's largest.
Expr scale_of_row(Code code, const Expr &value, const Expr &is_power_of_two);

}  // namespace sluice
