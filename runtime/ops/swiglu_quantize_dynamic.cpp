#include "runtime/cpu/groups.h"
#include "runtime/device/groups.h"
#include "runtime/dispatch.h"
#include "runtime/quantized.h"

sluice_status sluice_swiglu_quantize_dynamic(const sluice_context *context, sluice_input gate,
                                             sluice_input up, const sluice_gating *gating,
                                             sluice_scaling scaling, sluice_output q,
                                             sluice_output scales) {
  using namespace sluice;
  const CheckedGating checked = check_gating(gating);
  if (checked.status != SLUICE_OK) return checked.status;
  const int group = scaling.group;
  if (group != SLUICE_WHOLE_ROW && group != 32 && group != 64 && group != 128)
    return SLUICE_ERROR_INVALID_GROUP;

  Executor executor(context);
  Call call;
  const sluice_status status = executor.accept<0>(
      Views<2, 2>{{&gate, &up}, {&q, &scales}}, call, [&](size_t i, const auto &view) {
        if (i != kScales) return i == kCodes ? expect_codes(q, gate) : expect_like(view, gate);
        const int64_t groups =
            group == SLUICE_WHOLE_ROW ? 1 : gate.cols / group + (gate.cols % group == 0 ? 0 : 1);
        return expect_form(view, SLUICE_F32, gate.rows, groups) == SLUICE_OK
                   ? SLUICE_OK
                   : SLUICE_ERROR_SCALES_TENSOR;
      });
  if (status != SLUICE_OK || call.rows == 0) return status;
  const QuantizedParameters parameters = with_last(checked, scaling.power_of_two != 0 ? 1 : 0);
  call.parameters = parameters;
  const int64_t width = group == SLUICE_WHOLE_ROW ? call.cols : group;

  const bool is_int8 = q.dtype == SLUICE_I8;
  if (executor.settings.device != nullptr) {
    return quantize_groups_on_device(*executor.settings.device,
                                     is_int8 ? ops::swiglu_dynamic_int8 : ops::swiglu_dynamic_fp8,
                                     call, executor.memory, width);
  }
  const GroupKernels kernels{
      .values = executor.cpu_op(ops::swiglu_to_f32, call),
      .with_known_scale =
          executor.cpu_op(is_int8 ? ops::swiglu_static_int8 : ops::swiglu_static_fp8, call),
      .quantize = executor.cpu_op(is_int8 ? ops::dynamic_int8 : ops::dynamic_fp8, Call{})
                      .variants[kDense][kSmall]};
  quantize_groups_on_cpu(kernels, call, width, executor.settings.cpu);
  return SLUICE_OK;
}
