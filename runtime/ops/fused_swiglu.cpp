#include "runtime/experts.h"

sluice_status sluice_fused_swiglu(const sluice_context *context, sluice_input gate, sluice_input up,
                                  const sluice_swiglu_options *options, sluice_output y) {
  using namespace sluice;
  if (options == nullptr) options = &kNoOptions;
  if (is_given(options->scales)) return swiglu_with_computed_scales(context, gate, up, *options, y);
  if (dtype_code(y) == SLUICE_FP4_E2M1X2) return SLUICE_ERROR_SCALES_TENSOR;
  if (describes_scales(*options)) return SLUICE_ERROR_UNUSED_OPTION;
  if (dtype_code(y) > SLUICE_BF16) return swiglu_with_given_scale(context, gate, up, *options, y);
  if (gives_scale(*options)) return SLUICE_ERROR_UNUSED_OPTION;

  ExpertCall fused(context, *options);
  const bool narrows = dtype_code(gate) == SLUICE_F32 && dtype_code(y) != SLUICE_F32;
  if (!narrows && !fused.has_weights() && !fused.has_counts())
    return sluice_swiglu(context, gate, up, options->gating, y);
  const sluice_status status = fused.accept(gate, up, y, kNoOutput, [&](size_t i) {
    if (i == kScales) return SLUICE_OK;
    return expect_form(y, narrows ? dtype_code(y) : dtype_code(gate), gate.rows, gate.cols);
  });
  if (status != SLUICE_OK) return status;
  if (!narrows && !fused.has_weights()) {
    fused.keep({kGate, kUp, kResult}, 2);
    return fused.run(fused.gating.plain ? ops::swiglu : ops::general_swiglu);
  }
  fused.keep({kGate, kUp, kWeights, kResult}, 3);
  if (narrows) return fused.run(y.dtype == SLUICE_F16 ? ops::swiglu_to_f16 : ops::swiglu_to_bf16);
  return fused.run(fused.gating.plain ? ops::weighted_swiglu : ops::weighted_general_swiglu);
}
