#pragma once

#include "runtime/beta.h"
#include "runtime/cpu/run.h"

namespace sluice {

// Runs an op that sums its last output, and stores each channel's total in that operand as f32.
// The order of the additions depends on the call's shape alone, never on the threads.
void sum_channels_on_cpu(const CpuOp &op, const Call &call, Channels channels,
                         const CpuSettings &settings);

}  // namespace sluice
