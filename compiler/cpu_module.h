// Schedules and compiles CPU kernels.
#pragma once

#include <string>
#include <vector>

#include "compiler/kernel_table.h"

namespace sluice {

// Writes the files that finish.py turns into `stem`.o, and `stem`.schedules, which says what
// each kernel was meant to be.
void compile_cpu_module(const std::vector<KernelSpec> &kernels, const CpuTarget &target,
                        const std::string &stem);

}  // namespace sluice
