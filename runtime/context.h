#pragma once

#include <sluice/sluice.h>

#include <cstddef>

#include "runtime/cpu/targets.h"

struct sluice_context {
  sluice::TargetChoice forced_target;
  size_t streaming_threshold = size_t{16} << 20;

  [[nodiscard]] sluice::TargetChoice cpu_target() const {
    return forced_target.is_made() ? forced_target : sluice::default_target();
  }
};

namespace sluice {
inline constexpr sluice_context kDefaultContext;
}
