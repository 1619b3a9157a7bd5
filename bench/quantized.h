// The quantised cells: silu on i8, and swiglu_FORMAT_SCALING such as swiglu_fp8_128,
// swiglu_int8_row or swiglu_fp8_static.
#pragma once

#include "bench/workload.h"

namespace sluice::bench {

// Sets the cell's op, codes and group. False if it is not a quantised one.
bool make_quantized(Cell &cell);

double worst_error_in_codes(const Cell &cell, const std::vector<testing::Bits> &inputs,
                            const std::vector<testing::Bits> &outputs);

}  // namespace sluice::bench
