#pragma once

#include "runtime/cpu/run.h"

namespace sluice {

// Runs a dense kernel on a region of any strides and width, by copying it through the stack.
void run_staged(CpuOp op, const Call &call, const Region &region);

}  // namespace sluice
