#include "runtime/custom_op.h"

#include <algorithm>
#include <cstring>

#include "runtime/cpu/features.h"
#include "runtime/device/device.h"

namespace sluice {

const CpuKernels *CustomKernels::on_cpu(size_t target) const {
  const bool is_remembered = target < remembered.size();
  size_t found = is_remembered ? remembered[target].load(std::memory_order_relaxed) : 0;
  if (found == 0) {
    const auto first = std::ranges::find_if(rows, [&](const CpuTargetInfo &row) {
      return std::strcmp(row.name, kCpuTargets[target].name) == 0 &&
             std::strcmp(row.halide_target, kCpuTargets[target].halide_target) == 0;
    });
    if (first == rows.end()) return nullptr;
    found = 1 + (first - rows.begin()) + tuning_for(this_cpu(), {first, rows.end()});
    if (is_remembered) remembered[target].store(found, std::memory_order_relaxed);
  }
  return &op.cpu_kernels[found - 1];
}

sluice_status CustomKernels::bind(sluice_context &settings, Op &bound) const {
  if (settings.device != nullptr) {
    const DeviceOp *kernels = std::strcmp(settings.device->name(), "cuda") == 0 ? cuda : opencl;
    return kernels == nullptr ? SLUICE_ERROR_UNKNOWN_TARGET
                              : settings.device->adopt(*kernels, bound.index);
  }
  const TargetChoice target = settings.cpu_target();
  if (target.status() != SLUICE_OK) return target.status();
  if (settings.other_kernels == nullptr) settings.other_kernels = on_cpu(target.index());
  return settings.other_kernels == nullptr ? SLUICE_ERROR_UNKNOWN_TARGET : SLUICE_OK;
}

}  // namespace sluice
