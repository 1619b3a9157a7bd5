// What the quantised operations share.
#pragma once

#include <cmath>

#include "runtime/gating.h"
#include "runtime/validate.h"

namespace sluice {

// The operands of a quantising SwiGLU, in its generators' order.
enum QuantizedOperand : uint8_t { kGate, kUp, kCodes, kScales };

// The gating's, then a static scale, or whether dynamic ones are powers of two.
using QuantizedParameters = std::array<float, 5>;

inline QuantizedParameters with_last(const CheckedGating &gating, float last) {
  const auto &[beta, gate_max, up_limit, up_offset] = gating.parameters;
  return {beta, gate_max, up_limit, up_offset, last};
}

inline bool is_valid_scale(float scale) { return scale > 0 && std::isfinite(scale); }

inline sluice_status expect_codes(const sluice_output &q, const sluice_input &gate) {
  if (dtype_of(q) != SLUICE_FP8_E4M3 && dtype_of(q) != SLUICE_I8)
    return SLUICE_ERROR_UNSUPPORTED_DTYPE;
  return expect_form(q, dtype_of(q), gate.rows, gate.cols);
}

}  // namespace sluice
