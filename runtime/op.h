#pragma once

#include <iterator>

#include "runtime/kernel.h"

namespace sluice {

struct Op {
  int index;                      // in a device back end's table
  const CpuKernels *cpu_kernels;  // in the order of kCpuTargets
  size_t layout_count;
  std::array<std::array<int8_t, kMaxOperands>, kMaxLayouts> col_strides;  // of each layout
  OpKind kind;
  int operand_count;  // of its generator
};

inline constexpr size_t kOpCount = std::size({
#define SLUICE_OP(name, ...) #name,
#include "generators/ops.def"
#undef SLUICE_OP
});

// Each is generated into an object of its own, so a program links only the kernels it calls.
namespace ops {
#define SLUICE_OP(name, ...) extern const Op name;
#include "generators/ops.def"
#undef SLUICE_OP
}  // namespace ops

}  // namespace sluice
