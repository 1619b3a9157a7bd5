// The narrow formats, from their definitions and independently of the kernels.
#pragma once

#include "testbed/elements.h"

namespace sluice::testing {

// For kI8, kU8, kFp8, kE8m0, and one code of kFp4.
double code_value(const ElementType &format, uint32_t code);

// The nearest code, the even one at a tie, and saturated. NaN gives FP8's NaN, or else 0.
uint32_t nearest_code(const ElementType &format, double value);

// max(largest, 1e-10) / qmax in f32, perhaps rounded up to a power of two.
float dynamic_scale(const ElementType &format, float largest, bool power_of_two);

// 127 + ceil(log2(largest / qmax)), within [0, 254]; or 255 for NaN.
uint32_t e8m0_scale(const ElementType &format, float largest);

}  // namespace sluice::testing
