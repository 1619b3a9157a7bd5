// The loops of every GPU kernel, as Halide directives. Each loop over columns is left with one
// iteration for each thread, and compiler/lowering/threads.h hands those out.
#pragma once

#include "compiler/pipeline.h"

namespace sluice {

struct ThreadSchedule {
  int elements;       // that one thread computes at a time
  int spacing;        // between them, in columns; neighbouring threads fill the gaps
  int block_threads;  // the runtime shapes a block to fit the rows
  int alignment;      // in bytes, that each row must start on

  bool operator==(const ThreadSchedule &) const = default;
};

// Without `has_tail`, the kernel only takes rows that are a whole number of vectors.
void schedule_threads(OpPipeline &op, const ThreadSchedule &threads, bool has_tail);

// For an op whose rows are groups, each a whole number of vectors. With `holds_values` they are
// computed once and kept. Otherwise they are computed for the scale, and again for the codes.
void schedule_group_threads(OpPipeline &op, const ThreadSchedule &threads, bool holds_values);

}  // namespace sluice
