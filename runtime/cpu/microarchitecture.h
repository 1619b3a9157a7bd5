// Which CPUs share a design, and so a tuning.
#pragma once

#include "runtime/kernel.h"

namespace sluice {

// Such as "zen5"; null for a model that is not known.
const char *microarchitecture_of(CpuModel cpu);

// A model that is not known is like itself alone.
bool are_alike(CpuModel one, CpuModel other);

}  // namespace sluice
