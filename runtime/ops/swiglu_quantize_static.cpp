#include "runtime/experts.h"

sluice_status sluice::swiglu_with_given_scale(const sluice_context *context,
                                              const sluice_input &gate, const sluice_input &up,
                                              const sluice_swiglu_options &options,
                                              const sluice_output &q) {
  ExpertCall fused(context, options);
  sluice_status status = fused.accept(gate, up, q, kNoOutput, [&](size_t i) {
    if (i == kScales) return SLUICE_OK;
    if (dtype_code(q) != SLUICE_FP8_E4M3 && dtype_code(q) != SLUICE_I8)
      return SLUICE_ERROR_UNSUPPORTED_DTYPE;
    return expect_form(q, dtype_code(q), gate.rows, gate.cols);
  });
  if (status == SLUICE_OK) status = fused.use_given_scale();
  if (status != SLUICE_OK) return status;
  fused.keep({kGate, kUp, kWeights, kResult}, 3);
  return fused.run(op_for_given_scale(q.dtype == SLUICE_I8, fused.has_plain_quantizers()));
}

sluice_status sluice_swiglu_quantize_static(const sluice_context *context, sluice_input gate,
                                            sluice_input up, const sluice_gating *gating,
                                            float scale, sluice_output q) {
  return sluice::swiglu_with_given_scale(context, gate, up, {.gating = gating, .scale = scale}, q);
}

sluice_status sluice_swiglu_quantize_indirect(const sluice_context *context, sluice_input gate,
                                              sluice_input up, const sluice_gating *gating,
                                              sluice_input scale, sluice_output q) {
  return sluice::swiglu_with_given_scale(context, gate, up,
                                         {.gating = gating, .scale_tensor = scale}, q);
}
