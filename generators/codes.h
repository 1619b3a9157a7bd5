// The narrow formats that a result can be quantised to.
#pragma once

#include "generators/primitives.h"

namespace sluice {

enum class Code : uint8_t { fp8, int8, fp4 };

// The largest magnitude that a computed scale gives a code.
constexpr float largest_of(Code code) {
  if (code == Code::fp4) return 6;
  return code == Code::fp8 ? 448 : 127;
}

// Each rounds `steps` to the nearest code. If `is_exact`, ties go to even. Otherwise the value is
// an approximation itself, and either way will do.
Expr saturated_code(Code code, const Expr &steps, bool is_exact);
Expr code_in_range(Code code, const Expr &steps, bool is_exact);  // with nothing to saturate

// What an FP8 code without a sign stands for.
Expr value_of_fp8(const Expr &code);

}  // namespace sluice
