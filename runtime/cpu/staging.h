#pragma once

#include "runtime/cpu/run.h"

namespace sluice {

struct Run {
  std::byte *data;
  int64_t stride;
};

void copy(Run to, Run from, int64_t count, int size);

// Runs a dense kernel on a region of any strides and width, by copying it through the stack.
void run_staged(CpuOp op, const Call &call, const Region &region);

}  // namespace sluice
