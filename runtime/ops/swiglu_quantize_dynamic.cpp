#include <bit>

#include "runtime/cpu/groups.h"
#include "runtime/device/groups.h"
#include "runtime/dispatch.h"
#include "runtime/quantized.h"

namespace {

// What the kernels give a group of zeros. A row without columns never reaches them.
float scale_of_zeros(sluice_dtype codes, sluice_scaling scaling) {
  const float scale = 1e-10F / (codes == SLUICE_I8 ? 127.0F : 448.0F);
  if (scaling.power_of_two == 0) return scale;
  constexpr uint32_t kMantissa = 0x007fffff;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(scale) + kMantissa) & ~kMantissa);
}

// Sets a validated column on any back end, a byte at a time, by lookups in constant tables.
sluice_status fill(const sluice_context *context, const sluice_output &column, float value) {
  constexpr int64_t kSize = sizeof value;
  const int64_t stride = column.rows == 1 ? 0 : column.row_stride * kSize;
  sluice_output bytes{column.data, SLUICE_U8, column.rows, 1, stride, 1, column.offset * kSize};
  for (const uint8_t byte : std::bit_cast<std::array<uint8_t, kSize>>(value)) {
    sluice_table table{SLUICE_U8, {}};
    std::ranges::fill(table.results, byte);
    const sluice_status status = sluice_lookup(context, sluice_as_input(bytes), &table, bytes);
    if (status != SLUICE_OK) return status;
    ++bytes.offset;
  }
  return SLUICE_OK;
}

}  // namespace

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
  if (status != SLUICE_OK || scales.rows == 0 || scales.cols == 0) return status;
  if (call.cols == 0) return fill(context, scales, scale_of_zeros(q.dtype, scaling));
  const QuantizedParameters parameters = with_last(checked, scaling.power_of_two != 0 ? 1 : 0);
  call.parameters = parameters;
  const int64_t width = group == SLUICE_WHOLE_ROW ? call.cols : group;

  const bool is_int8 = q.dtype == SLUICE_I8;
  if (executor.settings.device != nullptr) {
    return quantize_groups_on_device(*executor.settings.device,
                                     is_int8 ? ops::swiglu_dynamic_int8 : ops::swiglu_dynamic_fp8,
                                     call, executor.memory, width);
  }
  const bool is_plain = has_plain_kernels(checked, gate);
  const Op &quantize = is_int8 ? ops::dynamic_int8 : ops::dynamic_fp8;
  const CpuOp values =
      executor.cpu_op(is_plain ? ops::plain_swiglu_to_f32 : ops::swiglu_to_f32, call);
  const GroupKernels kernels{
      .values = values,
      .with_known_scale = executor.cpu_op(op_for_given_scale(is_int8, is_plain), call),
      .quantize = quantize.cpu_kernels[values.target][gate.dtype == SLUICE_F32 ? 0 : kFastF32]
                                      [kDense][kSmall]};
  quantize_groups_on_cpu(kernels, call, width, executor.settings.cpu);
  return SLUICE_OK;
}
