// The loops of every CPU kernel, as Halide directives.
#pragma once

#include "compiler/pipeline.h"
#include "schedules/schedule.h"

namespace sluice {

// The loop that takes `elements` columns in each iteration.
Halide::Var loop_by(int elements);

// Without `masks`, the kernel only takes rows that are a whole number of the schedule's tiles.
void schedule_elementwise(OpPipeline &op, const Schedule &schedule, bool masks);

// For an op whose rows are groups, each kNvfp4Group or a multiple of kGroupStep wide.
void schedule_groups(OpPipeline &op, int register_lanes);

}  // namespace sluice
