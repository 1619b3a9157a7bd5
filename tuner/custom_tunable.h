// An op from sluice_add_ops(), as the probe sees it.
#pragma once

#include "runtime/custom_op.h"
#include "tuner/tunable.h"

namespace sluice::tuner {

// It is tuned with every scalar at 1. It needs no exact result, since a candidate is compared with
// the op's own kernels.
template <size_t Inputs, size_t Outputs, size_t Parameters>
Tunable custom_tunable(const char *name, const CustomKernels &kernels) {
  const auto call = [&kernels](const sluice_context *context, std::span<const sluice_output> all) {
    std::array<sluice_input, Inputs> inputs;
    Views<Inputs, Outputs> views;
    for (size_t i = 0; i < Inputs; ++i) views.inputs[i] = &(inputs[i] = sluice_as_input(all[i]));
    for (size_t i = 0; i < Outputs; ++i) views.outputs[i] = &all[Inputs + i];
    std::array<float, Parameters> ones;
    ones.fill(1);
    // A device's context has loaded the candidate already, as one of the library's ops.
    return context->device != nullptr ? dispatch(context, kernels.op, views, ones)
                                      : kernels.run(context, views, ones);
  };
  return {{.name = name, .inputs = Inputs, .outputs = Outputs, .call = call, .generator = name},
          kernels.op.index,
          [&kernels](size_t target) -> const CpuKernels & { return *kernels.on_cpu(target); }};
}

}  // namespace sluice::tuner
