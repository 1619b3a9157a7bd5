// Writes kernels for CUDA. Halide's own PTX back end compiles as if there were no NaNs, infinities
// or subnormals, so a thread's work takes its strict LLVM path, and finish.py turns that into PTX.
#pragma once

#include "compiler/device_target.h"

namespace sluice {

inline constexpr int kWarp = 32;
inline constexpr int kPtxBlockThreads = 256;  // of a kernel that uses shared memory

// The primitives that threads work on together.
Expr select_cooperative_ptx(Bridge &bridge, Primitive which, const Exprs &args);

void write_ptx_module(const DeviceTarget &target, const std::vector<DeviceKernelSpec> &kernels,
                      const std::string &stem);

}  // namespace sluice
