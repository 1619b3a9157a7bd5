#pragma once

#include "runtime/cpu/run.h"

namespace sluice {

// Runs an op that sums its last output, and stores each row's total in that operand as f32. The
// order of the additions depends on the number of columns alone.
void sum_rows_on_cpu(const CpuOp &op, const Call &call, const CpuSettings &settings, Role role);

}  // namespace sluice
