#pragma once

#include <sluice/sluice.h>

#include "runtime/cpu/settings.h"
#include "runtime/cpu/targets.h"

namespace sluice {
class Device;
}

struct sluice_context {
  sluice::Device *device = nullptr;  // owned; null for the CPU
  sluice::TargetChoice forced_target;
  sluice::CpuSettings cpu;
  bool fast = false;
  // These run in place of the called op's kernels: a tuner's candidate, or a custom op's own.
  const sluice::CpuKernels *other_kernels = nullptr;

  [[nodiscard]] sluice::TargetChoice cpu_target() const {
    return forced_target.is_made() ? forced_target : sluice::default_target();
  }
};

namespace sluice {
inline constexpr sluice_context kDefaultContext;
}
