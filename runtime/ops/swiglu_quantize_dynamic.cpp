#include "runtime/cpu/groups.h"
#include "runtime/experts.h"
#include "runtime/grouping.h"

namespace sluice {
namespace {

struct Format {
  sluice_dtype codes, scales;
  const Op &on_device, &on_cpu;
};

constexpr std::array<Format, 5> kFormats{{
    {SLUICE_FP8_E4M3, SLUICE_F32, ops::swiglu_dynamic_fp8, ops::dynamic_fp8},
    {SLUICE_I8, SLUICE_F32, ops::swiglu_dynamic_int8, ops::dynamic_int8},
    {SLUICE_FP8_E4M3, SLUICE_E8M0, ops::swiglu_dynamic_mxfp8, ops::dynamic_mxfp8},
    {SLUICE_FP4_E2M1X2, SLUICE_E8M0, ops::swiglu_dynamic_mxfp4, ops::dynamic_mxfp4},
    {SLUICE_FP4_E2M1X2, SLUICE_FP8_E4M3, ops::swiglu_dynamic_nvfp4, ops::dynamic_nvfp4},
}};

// Null if there is none.
const Format *format_of(const sluice_output &q, const sluice_output &scales) {
  const auto *found = std::ranges::find_if(kFormats, [&](const Format &format) {
    return format.codes == dtype_code(q) && format.scales == dtype_code(scales);
  });
  return found == kFormats.end() ? nullptr : found;
}

sluice_status expect_codes(const sluice_output &q, const sluice_input &gate) {
  if (std::ranges::count(kFormats, dtype_code(q), &Format::codes) == 0)
    return SLUICE_ERROR_UNSUPPORTED_DTYPE;
  return expect_form(q, q.dtype, gate.rows,
                     gate.cols - (q.dtype == SLUICE_FP4_E2M1X2 ? gate.cols / 2 : 0));
}

void quantize_on_cpu(const ExpertCall &fused, const Format &format, const Grouping &grouping) {
  const Executor &executor = fused.executor;
  const bool is_plain = fused.has_plain_quantizers();
  const CpuOp values =
      executor.cpu_op(is_plain ? ops::plain_swiglu_to_f32 : ops::swiglu_to_f32, fused.call);
  const CpuKernels &forms = format.on_cpu.cpu_kernels[values.target];
  const bool is_fast = fused.call.type_index != 0 && forms[kFastF32][kDense][kSmall].run != nullptr;
  const GroupKernels kernels{
      .values = values,
      .with_known_scale =
          executor.cpu_op(op_for_given_scale(format.codes == SLUICE_I8, is_plain), fused.call),
      .quantize = forms[is_fast ? kFastF32 : 0][kDense][kSmall]};
  clear_padding_rows(fused.call, grouping, /*all_are_live=*/!fused.has_counts());
  fused.for_live_rows([&](const Call &part, int64_t first_row, const CpuSettings &settings) {
    quantize_groups_on_cpu(kernels, part, grouping, first_row, settings);
  });
}

}  // namespace

sluice_status swiglu_with_computed_scales(const sluice_context *context, const sluice_input &gate,
                                          const sluice_input &up,
                                          const sluice_swiglu_options &options,
                                          const sluice_output &q) {
  ExpertCall fused(context, options);
  const Format *format = format_of(q, options.scales);
  Grouping grouping;
  sluice_status status = fused.accept(gate, up, q, options.scales, [&](size_t i) {
    if (i == kResult) return expect_codes(q, gate);
    if (format == nullptr) return SLUICE_ERROR_SCALES_TENSOR;
    return find_grouping(options, gate, fused.experts(), grouping);
  });
  if (status != SLUICE_OK) return status;
  grouping.codes_in_byte = q.dtype == SLUICE_FP4_E2M1X2 ? 2 : 1;
  const bool is_power_of_two = options.scaling.power_of_two != 0;
  if (format->scales == SLUICE_FP8_E4M3) {
    status = is_power_of_two ? SLUICE_ERROR_UNUSED_OPTION : fused.use_given_scale();
  } else {
    if (gives_scale(options)) status = SLUICE_ERROR_UNUSED_OPTION;
    fused.set_last_parameter(is_power_of_two ? 1 : 0);
  }
  if (status != SLUICE_OK || gate.rows == 0 || grouping.groups == 0) return status;

  // The layout steps through an expert's scales.
  Operand &scales = fused.call.operands[kScales];
  if (options.scale_layout == SLUICE_SCALES_ROW_MAJOR) {
    grouping.layout.row_stride = scales.row_stride;
    grouping.layout.group_stride = scales.col_stride;
  } else {
    scales.batch_stride = grouping.padded_rows * grouping.padded_groups;
  }
  scales.row_stride = scales.col_stride = 0;
  fused.keep({kGate, kUp, kWeights, kResult, kScales}, 3);
  if (fused.is_on_cpu()) {
    quantize_on_cpu(fused, *format, grouping);
    return SLUICE_OK;
  }
  fused.call.grouping = &grouping;
  return fused.executor.run(format->on_device, fused.call);
}

}  // namespace sluice

sluice_status sluice_swiglu_quantize_dynamic(const sluice_context *context, sluice_input gate,
                                             sluice_input up, const sluice_gating *gating,
                                             sluice_scaling scaling, sluice_output q,
                                             sluice_output scales) {
  return sluice::swiglu_with_computed_scales(
      context, gate, up, {.gating = gating, .scales = scales, .scaling = scaling}, q);
}
