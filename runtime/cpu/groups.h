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

// Quantises some of one expert's rows. The scales' operand is that of the whole expert.
void quantize_groups_on_cpu(const GroupKernels &kernels, const Call &call, const Grouping &grouping,
                            int64_t first_row, const CpuSettings &settings);

// Sets the scales to zero in the rows that the layout adds to each expert's. It may clear
// those of live rows too.
void clear_padding_rows(const Call &call, const Grouping &grouping, bool all_are_live);

}  // namespace sluice
