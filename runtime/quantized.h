// What the quantised operations share.
#pragma once

#include <cmath>

#include "runtime/gating.h"
#include "runtime/op.h"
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

// On a CPU. Only the general kernels take interleaved inputs; they give the same bits.
inline bool has_plain_kernels(const CheckedGating &gating, const sluice_input &gate) {
  return gating.plain && gate.col_stride != 2;
}

inline const Op &op_for_given_scale(bool is_int8, bool is_plain) {
  if (is_plain) return is_int8 ? ops::plain_swiglu_static_int8 : ops::plain_swiglu_static_fp8;
  return is_int8 ? ops::swiglu_static_int8 : ops::swiglu_static_fp8;
}

inline bool is_valid_scale(float scale) { return scale > 0 && std::isfinite(scale); }

inline sluice_status expect_codes(const sluice_output &q, const sluice_input &gate) {
  if (dtype_of(q) != SLUICE_FP8_E4M3 && dtype_of(q) != SLUICE_I8)
    return SLUICE_ERROR_UNSUPPORTED_DTYPE;
  return expect_form(q, dtype_of(q), gate.rows, gate.cols);
}

}  // namespace sluice
