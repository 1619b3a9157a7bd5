#pragma once

#include <sluice/sluice.h>

#include <cstddef>

#include "runtime/cpu/targets.h"

namespace sluice {
class Device;
}

struct sluice_context {
  sluice::Device *device = nullptr;  // owned; null for the CPU
  sluice::TargetChoice forced_target;
  size_t streaming_threshold = size_t{16} << 20;

  [[nodiscard]] sluice::TargetChoice cpu_target() const {
    return forced_target.is_made() ? forced_target : sluice::default_target();
  }
};

namespace sluice {
inline constexpr sluice_context kDefaultContext;
}
