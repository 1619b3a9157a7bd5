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
  sluice_status accept(const Views<Inputs, Outputs> &views, Call &call, auto expect) {
    if (settings.device == nullptr) {
      const TargetChoice target = settings.cpu_target();
      if (target.status() != SLUICE_OK) return target.status();
      target_ = target.index();
    }
    memory.handles = {};
    return validate<Elementwise>(
        views, call, expect, [&](size_t i, const void *data, Placement &placed) {
          placed = {reinterpret_cast<uintptr_t>(data), UINTPTR_MAX};
          if (settings.device == nullptr) return SLUICE_OK;
          memory.handles[i] = data;
          const sluice_status status = settings.device->place(i, i >= Inputs, memory);
          placed = memory.placements[i];
          return status;
        });
  }

  [[nodiscard]] CpuOp cpu_op(const Op &op, const Call &call) const {
    return {op, variants(op, target_, call.type_index), target_};
  }

  // For a call that computes this many elements.
  [[nodiscard]] Role role_for(const Call &call, int64_t elements) const {
    uint64_t bytes = 0;
    for (int i = call.inputs; i < call.operand_count; ++i)
      bytes += call.operands[i].col_stride == 0 ? 0 : elements * call.sizes[i];
    if (bytes >=
        settings.cpu.streaming_threshold.value_or(kCpuTargets[target_].streaming_threshold))
      return kLarge;
    return bytes < kMediumBytes ? kSmall : kMedium;
  }

  // It may change the call's shape and operands.
  [[nodiscard]] sluice_status run(const Op &op, Call &call) const {
    if (settings.device != nullptr) return settings.device->run(op, call, memory);
    run_on_cpu(cpu_op(op, call), call, settings.cpu, role_for(call, call.elements()));
    return SLUICE_OK;
  }

  // Validates and runs an op whose views all have one shape.
  template <size_t Inputs, size_t Outputs>
  sluice_status dispatch(const Op &op, const Views<Inputs, Outputs> &views,
                         std::span<const float> parameters, auto expect) {
    Call call;
    const sluice_status status = accept<Outputs>(views, call, expect);
    if (status != SLUICE_OK || call.rows == 0) return status;
    lengthen_rows(call, Inputs, Inputs + Outputs);
    call.parameters = parameters;
    return run(op, call);
  }

  // Returns whether it ran the call. The first view has a type that the op takes.
  template <size_t Inputs, size_t Outputs>
  [[gnu::always_inline]] bool run_if_short(const Op &op, const Views<Inputs, Outputs> &views,
                                           std::span<const float> parameters) const {
    const TargetChoice target = settings.cpu_target();
    if (settings.device != nullptr || target.status() != SLUICE_OK) [[unlikely]]
      return false;
    const sluice_input &first = *views.inputs[0];
    ShortCall<Inputs, Outputs> call(validation::element_size(first.dtype));
    if (!call.accept(views)) return false;
    if (call.row_bytes() >= kLongStreamedRowBytes &&
        call.row_bytes() * Outputs >=
            std::min<size_t>(kMediumBytes, settings.cpu.streaming_threshold.value_or(SIZE_MAX)))
        [[unlikely]] {
      return false;
    }
    call.run(op, variants(op, target.index(), validation::type_index(first)), target.index(),
             parameters);
    return true;
  }

  const sluice_context &settings;
  DeviceMemory memory;

 private:
  [[nodiscard]] const CpuVariants &variants(const Op &op, size_t target, int type_index) const {
    const CpuKernels &kernels =
        settings.other_kernels != nullptr ? *settings.other_kernels : op.cpu_kernels[target];
    const bool is_fast =
        settings.fast && type_index == 0 && kernels[kFastF32][kDense][kSmall].run != nullptr;
    return kernels[is_fast ? kFastF32 : type_index];
  }

  size_t target_ = 0;
};

// Out of line, so that a short call pays for none of it.
template <size_t Inputs, size_t Outputs>
[[gnu::noinline]] sluice_status dispatch_in_full(const sluice_context *context, const Op &op,
                                                 const Views<Inputs, Outputs> &views,
                                                 std::span<const float> parameters) {
  return Executor(context).dispatch(op, views, parameters, [&](size_t, const auto &view) {
    return expect_like(view, *views.inputs[0]);
  });
}

// For an op whose views all have one shape and type.
template <size_t Inputs, size_t Outputs>
[[gnu::always_inline]] inline sluice_status dispatch(const sluice_context *context, const Op &op,
                                                     const Views<Inputs, Outputs> &views,
                                                     std::span<const float> parameters = {}) {
  const int dtype = dtype_code(*views.inputs[0]);
  if (SLUICE_F32 <= dtype && dtype <= SLUICE_BF16 &&
      Executor(context).run_if_short(op, views, parameters)) [[likely]] {
    return SLUICE_OK;
  }
  // A copy, which lets the original stay in registers.
  return dispatch_in_full(context, op, Views(views), parameters);
}

}  // namespace sluice
