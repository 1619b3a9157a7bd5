#pragma once

#include "runtime/kernel.h"

namespace sluice {

// Whether this CPU and operating system can run code for a Halide target string. Only x86 features
// are checked; elsewhere a library is trusted to have been built for its machine.
bool cpu_supports(const char *halide_target);

CpuModel this_cpu();

}  // namespace sluice
