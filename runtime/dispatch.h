// The path from an API function to a back end.
#pragma once

#include "runtime/context.h"
#include "runtime/cpu/run.h"
#include "runtime/cpu/short_call.h"
#include "runtime/device/device.h"
#include "runtime/op.h"
#include "runtime/reshape.h"
#include "runtime/validate.h"

namespace sluice {

// Where one call runs.
class Executor {
 public:
  explicit Executor(const sluice_context *context)
      : settings(context == nullptr ? kDefaultContext : *context) {}

  // As validate(), once the context has a target.
  template <size_t Elementwise, size_t Inputs, size_t Outputs>
  [[gnu::always_inline]] sluice_status accept_on_cpu(const Views<Inputs, Outputs> &views,
                                                     Call &call, auto expect) {
    const TargetChoice target = settings.cpu_target();
    if (target.status() != SLUICE_OK) return target.status();
    target_ = target.index();
    return validate<Elementwise>(views, call, expect,
                                 [](size_t, const void *data, Placement &placed) {
                                   placed = {reinterpret_cast<uintptr_t>(data), UINTPTR_MAX};
                                   return SLUICE_OK;
                                 });
  }

  template <size_t Elementwise, size_t Inputs, size_t Outputs>
  [[gnu::noinline]] sluice_status accept(const Views<Inputs, Outputs> &views, Call &call,
                                         auto expect) {
    if (settings.device == nullptr) return accept_on_cpu<Elementwise>(views, call, expect);
    memory.handles = {};
    return validate<Elementwise>(
        views, call, expect, [&](size_t i, const void *data, Placement &placed) {
          memory.handles[i] = data;
          const sluice_status status = settings.device->place(i, i >= Inputs, memory);
          placed = memory.placements[i];
          return status;
        });
  }

  [[nodiscard]] CpuOp cpu_op(const Op &op, const Call &call) const {
    return cpu_op(op, target_, call.type_index);
  }

  [[nodiscard]] sluice_status run(const Op &op, const Call &call) const {
    if (settings.device != nullptr) return settings.device->run(op, call, memory);
    run_on_cpu(cpu_op(op, call), call, settings.cpu,
               settings.cpu.streaming_threshold.value_or(kCpuTargets[target_].streaming_threshold));
    return SLUICE_OK;
  }

  // Validates and runs an op whose views all have one shape.
  template <size_t Inputs, size_t Outputs>
  [[gnu::always_inline]] sluice_status dispatch(const Op &op, const Views<Inputs, Outputs> &views,
                                                std::span<const float> parameters, auto expect) {
    const TargetChoice target = settings.cpu_target();
    ShortCall<Inputs, Outputs> call;
    if (settings.device != nullptr || target.status() != SLUICE_OK || !call.accept(views, expect) ||
        !is_small(call.output_bytes())) [[unlikely]] {
      // A new one, so that this one can stay in registers.
      Executor in_memory(&settings);
      in_memory.alternative = alternative;
      return in_memory.dispatch_in_full(op, views, parameters, expect);
    }
    call.run(cpu_op(op, target.index(), validation::type_index(*views.inputs[0])), parameters);
    return SLUICE_OK;
  }

  const sluice_context &settings;
  std::optional<Alternative> alternative = settings.fast ? std::optional(kFastF32) : std::nullopt;
  DeviceMemory memory;

 private:
  [[nodiscard]] bool is_small(int64_t bytes) const {
    return bytes < kLongRowBytes ||
           (bytes < kMediumBytes &&
            static_cast<size_t>(bytes) < settings.cpu.streaming_threshold.value_or(SIZE_MAX));
  }

  [[nodiscard]] CpuOp cpu_op(const Op &op, size_t target, int type_index) const {
    const CpuKernels &kernels =
        settings.trial_kernels != nullptr ? *settings.trial_kernels : op.cpu_kernels[target];
    const bool replaced =
        alternative && type_index == 0 && kernels[*alternative][kDense][kSmall].run != nullptr;
    return {op, kernels[replaced ? int{*alternative} : type_index], target};
  }

  template <size_t Inputs, size_t Outputs>
  [[gnu::noinline]] sluice_status dispatch_in_full(const Op &op, Views<Inputs, Outputs> views,
                                                   std::span<const float> parameters, auto expect) {
    Call call;
    const sluice_status status = accept<Outputs>(views, call, expect);
    if (status != SLUICE_OK || call.rows == 0) return status;
    lengthen_rows(call, Inputs, Inputs + Outputs);
    call.parameters = parameters;
    return run(op, call);
  }

  size_t target_ = 0;
};

// For an op whose views all have one shape and type.
template <size_t Inputs, size_t Outputs>
[[gnu::always_inline]] inline sluice_status dispatch(const sluice_context *context, const Op &op,
                                                     const Views<Inputs, Outputs> &views,
                                                     std::span<const float> parameters = {}) {
  return Executor(context).dispatch(op, views, parameters, [&](size_t, const auto &view) {
    return expect_like(view, *views.inputs[0]);
  });
}

}  // namespace sluice
