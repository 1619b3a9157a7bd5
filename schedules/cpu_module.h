// Schedules and compiles CPU kernels.
#pragma once

#include <string>
#include <vector>

#include "schedules/kernel_table.h"

namespace sluice {

// Writes `stem`.ll and `stem`.bridge.ll, which finish.py turns into one object.
void compile_cpu_module(const std::vector<KernelSpec> &kernels, const CpuTarget &target,
                        const std::string &stem);

}  // namespace sluice
