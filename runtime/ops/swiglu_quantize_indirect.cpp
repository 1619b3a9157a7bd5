#include <bit>
#include <cstring>

#include "runtime/dispatch.h"
#include "runtime/quantized.h"

sluice_status sluice_swiglu_quantize_indirect(const sluice_context *context, sluice_input gate,
                                              sluice_input up, const sluice_gating *gating,
                                              sluice_input scale, sluice_output q) {
  using namespace sluice;
  const CheckedGating checked = check_gating(gating);
  if (checked.status != SLUICE_OK) return checked.status;

  // It is checked as an input, but the kernels take it after the codes.
  constexpr size_t kGiven = 2;
  Executor executor(context);
  Call call;
  const sluice_status status = executor.accept<0>(
      Views<3, 1>{{&gate, &up, &scale}, {&q}}, call, [&](size_t i, const auto &view) {
        if (i != kGiven) return i < kGiven ? expect_like(view, gate) : expect_codes(q, gate);
        return expect_form(view, SLUICE_F32, 1, 1) == SLUICE_OK ? SLUICE_OK
                                                                : SLUICE_ERROR_SCALES_TENSOR;
      });
  if (status != SLUICE_OK) return status;
  if (executor.settings.device == nullptr) {
    float value = 0;
    std::memcpy(&value, std::bit_cast<const void *>(call.operands[kGiven].address), sizeof value);
    return sluice_swiglu_quantize_static(context, gate, up, gating, value, q);
  }
  if (call.rows == 0) return SLUICE_OK;

  const auto move_behind_codes = [](auto &each) { std::swap(each[kCodes], each[kScales]); };
  move_behind_codes(call.operands);
  move_behind_codes(call.sizes);
  move_behind_codes(executor.memory.handles);
  move_behind_codes(executor.memory.placements);
  call.inputs = kCodes;
  lengthen_rows(call, kCodes, kScales);
  const QuantizedParameters parameters = with_last(checked, 0);  // which no valid scale is
  call.parameters = parameters;
  return executor.run(q.dtype == SLUICE_I8 ? ops::swiglu_static_int8 : ops::swiglu_static_fp8,
                      call);
}
