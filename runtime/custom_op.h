// An op from sluice_add_ops(). It is built after the library, so it brings tables of its own.
#pragma once

#include <atomic>
#include <cmath>
#include <span>

#include "runtime/dispatch.h"

namespace sluice {

struct CustomKernels {
  Op op;                                // whose CPU kernels are in the order of `rows`
  std::span<const CpuTargetInfo> rows;  // as kCpuTargets, but with the op's own tunings
  const DeviceOp *cuda, *opencl;        // null where the library lacks that back end

  // For the first few of kCpuTargets: 1 more than the row found for it, or 0 until then.
  mutable std::array<std::atomic<uint16_t>, 64> remembered{};

  // Those for one of kCpuTargets, in the op's own tuning for this CPU. Null if it was built with
  // a Sluice that had other targets.
  [[nodiscard]] const CpuKernels *on_cpu(size_t target) const;

  // Points copies of a call's context and of `op` at these tables, for the usual dispatch.
  sluice_status bind(sluice_context &settings, Op &bound) const;

  template <size_t Inputs, size_t Outputs, size_t Parameters>
  sluice_status run(const sluice_context *context, const Views<Inputs, Outputs> &views,
                    std::array<float, Parameters> parameters) const {
    // A NaN's payload could carry into the sign when it is rounded to bf16.
    for (float &parameter : parameters) parameter = std::isnan(parameter) ? NAN : parameter;
    sluice_context settings = context == nullptr ? kDefaultContext : *context;
    Op bound = op;
    const sluice_status status = bind(settings, bound);
    return status == SLUICE_OK ? dispatch(&settings, bound, views, parameters) : status;
  }
};

}  // namespace sluice
