#pragma once

#include "runtime/call.h"

namespace sluice {

// Runs a dense kernel on a region of any strides and width, by copying it through the stack.
void run_staged(const CpuKernel &dense, const Call &call, const Region &region);

}  // namespace sluice
