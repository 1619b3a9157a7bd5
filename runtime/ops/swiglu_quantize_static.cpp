#include "runtime/dispatch.h"
#include "runtime/quantized.h"

sluice_status sluice_swiglu_quantize_static(const sluice_context *context, sluice_input gate,
                                            sluice_input up, const sluice_gating *gating,
                                            float scale, sluice_output q) {
  using namespace sluice;
  const CheckedGating checked = check_gating(gating);
  if (checked.status != SLUICE_OK) return checked.status;
  if (!is_valid_scale(scale)) return SLUICE_ERROR_INVALID_SCALE;
  const bool on_cpu = context == nullptr || context->device == nullptr;
  const Op &op =
      op_for_given_scale(dtype_of(q) == SLUICE_I8, on_cpu && has_plain_kernels(checked, gate));
  return Executor(context).dispatch(op, Views<2, 1>{{&gate, &up}, {&q}}, with_last(checked, scale),
                                    [&](size_t i, const auto &view) {
                                      return i == kCodes ? expect_codes(q, gate)
                                                         : expect_like(view, gate);
                                    });
}
