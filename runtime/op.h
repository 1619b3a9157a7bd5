#pragma once

#include "runtime/kernel.h"

namespace sluice {

struct Op {
  int index;                      // in a device back end's table
  const CpuKernels *cpu_kernels;  // in the order of kCpuTargets
  std::array<int8_t, kMaxOperands> special_strides;
  // The kernels add to their last operand: doubles on a CPU, partial sums on a device.
  bool sums_last_output;
  bool reduces_rows;  // their last operand has one value for each row
};

// Each is generated into an object of its own, so a program links only the kernels it calls.
namespace ops {
extern const Op silu, swish, learnable_swish, swiglu, general_swiglu, silu_backward, swish_backward,
    learnable_swish_backward, swiglu_backward, general_swiglu_backward, sum, lookup,
    swiglu_static_fp8, swiglu_static_int8, swiglu_dynamic_fp8, swiglu_dynamic_int8, swiglu_to_f32,
    dynamic_fp8, dynamic_int8;
}

}  // namespace sluice
