#pragma once

#include <cstddef>

#include "runtime/call.h"

namespace sluice {

// Covers a call with the kernels of one op, type and target, on the calling thread.
void run_on_cpu(const CpuVariants &kernels, const Call &call, size_t streaming_threshold);

}  // namespace sluice
