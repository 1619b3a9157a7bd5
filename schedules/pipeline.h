// One generator, built for one element type and ready to be scheduled.
#pragma once

#include <string>
#include <vector>

#include "generators/primitives.h"

namespace sluice {

// `target` with IEEE arithmetic, and without Halide's runtime or checks.
Halide::Target kernel_target(Halide::Target target);

struct OpPipeline {
  OpPipeline(const std::string &op, Element element, const Halide::Target &target);

  Halide::Target target;
  Halide::Pipeline pipeline;
  Halide::Func output;
  Halide::Var col, row;
  std::vector<Halide::Parameter> inputs;    // the tensors only
  std::vector<Halide::Argument> arguments;  // every input
};

}  // namespace sluice
