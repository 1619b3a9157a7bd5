// Runs one of Halide's autoschedulers, and reads its loop nest as a Schedule.
#pragma once

#include "compiler/pipeline.h"
#include "schedules/schedule.h"

namespace sluice {

struct Autoscheduled {
  Schedule schedule;
  std::string source;  // as the autoscheduler wrote it
};

// For one row of `elements`, as the runtime presents a dense tensor. No vector of the result is
// narrower than `lanes`.
Autoscheduled autoschedule(OpPipeline &op, const Halide::AutoschedulerParams &autoscheduler,
                           int elements, int lanes);

}  // namespace sluice
