// Writes kernels as OpenCL C 1.2, without any extension.
#pragma once

#include "compiler/device_target.h"

namespace sluice {

inline constexpr int kOpenClCpuLanes = 16;       // vectors this wide claim no alignment
inline constexpr int kOpenClBlockThreads = 128;  // of a kernel that uses local memory

// Besides OpenCL's own functions, a kernel may call widen_halfN, narrow_halfN, mul_add, look_up,
// and the shared maximum and sum by their primitives' names.
void write_opencl_module(const DeviceTarget &target, const std::vector<DeviceKernelSpec> &kernels,
                         const std::string &stem);

}  // namespace sluice
