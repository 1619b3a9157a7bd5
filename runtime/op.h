#pragma once

#include "runtime/kernel.h"

namespace sluice {

struct Op {
  int index;                      // in a device back end's table
  const CpuKernels *cpu_kernels;  // in the order of kCpuTargets
};

// Each is generated into an object of its own, so a program links only the kernels it calls.
namespace ops {
extern const Op silu, swish, swiglu, general_swiglu;
}

}  // namespace sluice
