#include "runtime/cpu/row_sums.h"
#include "runtime/experts.h"

sluice_status sluice_fused_swiglu_backward(const sluice_context *context, sluice_input gate,
                                           sluice_input up, const sluice_swiglu_options *options,
                                           sluice_input dy, sluice_output dgate, sluice_output dup,
                                           const sluice_output *dweights) {
  using namespace sluice;
  if (options == nullptr) options = &kNoOptions;
  ExpertCall fused(context, *options);
  if (gives_scale(*options) || is_given(options->scales) || describes_scales(*options) ||
      (dweights != nullptr && !fused.has_weights())) {
    return SLUICE_ERROR_UNUSED_OPTION;
  }
  if (dweights == nullptr && fused.has_weights()) return SLUICE_ERROR_WEIGHTS_TENSOR;
  const sluice_status status = fused.accept<2>(
      Views<5, 3>{{&gate, &up, or_none(options->weights), &dy, or_none(options->counts)},
                  {&dgate, &dup, dweights == nullptr ? &kNoOutput : dweights}},
      [&](size_t i, const auto &view) {
        if (i != kDweights) return expect_like(view, gate);
        return dweights == nullptr ? SLUICE_OK : ExpertCall::expect_weights(view, gate);
      });
  if (status != SLUICE_OK || gate.rows == 0) return status;
  if (!fused.has_weights()) {
    fused.keep({kGate, kUp, kDyView, kDgate, kDup}, 3);
    return fused.run(fused.gating.plain ? ops::swiglu_backward : ops::general_swiglu_backward);
  }

  fused.keep({kGate, kUp, kWeights, kDyView, kDgate, kDup, kDweights}, 4);
  const Op &op =
      fused.gating.plain ? ops::weighted_swiglu_backward : ops::weighted_general_swiglu_backward;
  if (!fused.is_on_cpu()) return fused.executor.run(op, fused.call);
  const CpuOp kernels = fused.executor.cpu_op(op, fused.call);
  const Role role = fused.role();
  fused.for_live_rows([&](const Call &part, int64_t, const CpuSettings &settings) {
    sum_rows_on_cpu(kernels, part, settings, role);
  });
  return SLUICE_OK;
}
