#pragma once

#include "runtime/cpu/settings.h"
#include "runtime/cpu/tiles.h"

namespace sluice {

// Both of these change the call's shape and operands.

void run_on_cpu(const CpuOp &op, Call &call, const CpuSettings &settings, Role role);

// Runs a call on this thread, with up to `stack_bytes` for copies of its operands. The kernels and
// everything else below this take another 8 KiB.
void run_here(const CpuOp &op, Call &call, Role role, int stack_bytes);

}  // namespace sluice
