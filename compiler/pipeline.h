// One generator, built for one element type and ready to be scheduled.
#pragma once

#include <string>
#include <vector>

#include "compiler/op_table.h"
#include "generators/exponential.h"

namespace sluice {

// `target` with IEEE arithmetic, and without Halide's runtime or checks.
Halide::Target kernel_target(Halide::Target target);

// Halide numbers a name that it has seen before. This is the name without that number.
std::string plain_name(const std::string &name);

struct OpPipeline {
  OpPipeline(const OpEntry &entry, const OpType &type, const Halide::Target &target,
             const Method &method = {});

  // Throws if there is none. Two results that round differently may each have a stage of one name.
  [[nodiscard]] std::vector<Halide::Func> stages_named(const std::string &name) const;
  [[nodiscard]] Halide::Func stage(const std::string &name) const { return stages_named(name)[0]; }
  [[nodiscard]] bool has_stage(const std::string &name) const;
  [[nodiscard]] bool has_input(const std::string &name) const;
  // For an op that has groups.
  [[nodiscard]] bool is_nvfp4() const { return has_input("scale"); }
  [[nodiscard]] int codes_in_byte() const { return has_stage("half_byte") ? 2 : 1; }
  // The columns of the first input.
  [[nodiscard]] Halide::Expr width() const;
  // The column stride of each operand.
  [[nodiscard]] std::vector<int> strides_in(const OpLayout &layout) const;

  [[nodiscard]] Halide::Internal::LoweredFunc lower();

  Halide::Target target;
  Halide::Pipeline pipeline;
  Halide::Func output;               // the first; any other is among the stages too
  std::vector<Halide::Func> stages;  // every other Func, producers first
  Halide::Var col, row;
  std::vector<Halide::Parameter> operands;  // the tensors: inputs, then outputs
  std::vector<Halide::Argument> arguments;  // every input
};

// A hash of the op's mathematics, which a comment or a change to another op leaves alone.
uint64_t fingerprint_of(const OpEntry &op);

void write_text(const std::string &path, const std::string &text);

// Writes `stem`.ll and `stem`.bridge.ll, which finish.py links.
void write_llvm_module(const std::vector<Halide::Internal::LoweredFunc> &functions,
                       const Halide::Target &target, const std::string &bridged,
                       const std::string &stem);

}  // namespace sluice
