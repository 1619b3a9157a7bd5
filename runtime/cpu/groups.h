#pragma once

#include "runtime/cpu/run.h"
#include "runtime/scale_layout.h"

namespace sluice {

struct GroupKernels {
  CpuOp values;            // SwiGLU in f32
  CpuOp with_known_scale;  // SwiGLU as codes; only for a scale over a whole row
  CpuKernel quantize;      // rows of f32 to codes, with a scale for each
};

// Both take a call whose operands are gate, up, the weights, the codes and the scales.

// Quantises the rows from `begin` to `end` of one expert.
void quantize_groups_on_cpu(const GroupKernels &kernels, const Call &call, const Grouping &grouping,
                            int64_t begin, int64_t end, const CpuSettings &settings);

// Sets the scales to zero in the rows that the layout adds to each expert's.
void clear_padding_rows(const Call &call, const Grouping &grouping);

}  // namespace sluice
