// The path from an API function to a back end.
#pragma once

#include "runtime/context.h"
#include "runtime/cpu/run.h"
#include "runtime/device/device.h"
#include "runtime/op.h"
#include "runtime/validate.h"

namespace sluice {

template <size_t Inputs, size_t Outputs>
[[gnu::noinline]] sluice_status dispatch_to_device(Device &device, const Op &op,
                                                   const Views<Inputs, Outputs> &views,
                                                   std::span<const float> parameters) {
  Call call;
  DeviceMemory memory{};
  const sluice_status status =
      validate(views, call, [&](size_t i, const void *data, Placement &placed) {
        memory.handles[i] = data;
        const sluice_status found = device.place(i, i >= Inputs, memory);
        placed = memory.placements[i];
        return found;
      });
  if (status != SLUICE_OK || call.rows == 0) return status;
  call.parameters = parameters;
  return device.run(op, call, memory);
}

template <size_t Inputs, size_t Outputs>
[[gnu::always_inline]] inline sluice_status dispatch(const sluice_context *context, const Op &op,
                                                     const Views<Inputs, Outputs> &views,
                                                     std::span<const float> parameters = {}) {
  const sluice_context &settings = context == nullptr ? kDefaultContext : *context;
  if (settings.device != nullptr)
    return dispatch_to_device(*settings.device, op, views, parameters);
  const TargetChoice target = settings.cpu_target();
  if (target.status() != SLUICE_OK) return target.status();
  Call call;
  const sluice_status status =
      validate(views, call, [](auto &&...args) { return place_flat(args...); });
  if (status != SLUICE_OK || call.rows == 0) return status;
  call.parameters = parameters;
  const CpuVariants &variants = op.cpu_kernels[target.index()][call.dtype - 1];
  if (KernelFunction *kernel = single_kernel<Inputs + Outputs>(variants[kDense], call)) {
    kernel(call.operands.data(), static_cast<int32_t>(call.cols), 1, parameters.data());
  } else {
    run_on_cpu(variants, call, settings.streaming_threshold);
  }
  return SLUICE_OK;
}

}  // namespace sluice
