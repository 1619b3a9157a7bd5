#pragma once

#include "runtime/cpu/plan.h"

namespace sluice {

// Runs a call in blocks, for which the plan's operands are copied through that much of the stack.
void run_staged(const CpuOp &op, const Call &call, const Plan &plan, Role role, int stack_bytes);

}  // namespace sluice
