#pragma once

#include "runtime/cpu/plan.h"

namespace sluice {

struct Run {
  std::byte *data;
  int64_t stride;
};

void copy(Run to, Run from, int64_t count, int size);

// Runs a call in blocks, for which the plan's operands are copied through that much of the stack.
void run_staged(const CpuOp &op, const Call &call, const Plan &plan, Role role, int stack_bytes);

}  // namespace sluice
