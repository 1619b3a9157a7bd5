// Runs one of Halide's autoschedulers, and makes what it decides safe to use.
#pragma once

#include "compiler/pipeline.h"
#include "schedules/schedule.h"

namespace sluice {

struct Autoscheduled {
  Schedule schedule;
  std::string source;  // as the autoscheduler wrote it
};

// For one row of `elements`, as the runtime presents a dense tensor.
Autoscheduled autoschedule(OpPipeline &op, const Halide::AutoschedulerParams &autoscheduler,
                           int elements);

}  // namespace sluice
