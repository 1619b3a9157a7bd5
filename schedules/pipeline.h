// One generator, built for one element type and ready to be scheduled.
#pragma once

#include <string>
#include <vector>

#include "generators/primitives.h"
#include "generators/traits.h"

namespace sluice {

// `target` with IEEE arithmetic, and without Halide's runtime or checks.
Halide::Target kernel_target(Halide::Target target);

std::string element_name(Element element);

struct OpPipeline {
  OpPipeline(const std::string &op, Element element, const Halide::Target &target,
             bool fast = false);

  [[nodiscard]] Halide::Internal::LoweredFunc lower();

  OpTraits traits;
  Halide::Target target;
  Halide::Pipeline pipeline;
  Halide::Func output;
  Halide::Var col, row;
  std::vector<Halide::Parameter> operands;  // the tensors: inputs, then outputs
  std::vector<Halide::Argument> arguments;  // every input
};

OpTraits traits_of(const std::string &op);

// A hash of the op's mathematics, which a comment or a change to another op leaves alone.
uint64_t fingerprint_of(const std::string &op);

void write_text(const std::string &path, const std::string &text);

// Writes `stem`.ll and `stem`.bridge.ll, which finish.py links.
void write_llvm_module(const std::vector<Halide::Internal::LoweredFunc> &functions,
                       const Halide::Target &target, const std::string &bridged,
                       const std::string &stem);

}  // namespace sluice
