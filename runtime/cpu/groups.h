#pragma once

#include "runtime/cpu/run.h"

namespace sluice {

struct GroupKernels {
  CpuOp values;            // SwiGLU in f32
  CpuOp with_known_scale;  // SwiGLU as codes
  CpuKernel quantize;      // rows of f32 to codes, with a scale for each
};

// Quantises a SwiGLU with a scale for each `width` columns.
void quantize_groups_on_cpu(const GroupKernels &kernels, const Call &call, int64_t width,
                            const CpuSettings &settings);

}  // namespace sluice
