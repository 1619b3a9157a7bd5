#include "compiler/pipeline.h"

#include <map>
#include <regex>
#include <sstream>

#include "generators/stages.h"

namespace sluice {

using namespace Halide;

Target kernel_target(Target target) {
  target.set_features(
      {Target::StrictFloat, Target::NoRuntime, Target::NoAsserts, Target::NoBoundsQuery});
  return target;
}

std::string plain_name(const std::string &name) {
  static const std::regex numbering(R"(\$\d+)");
  return std::regex_replace(name, numbering, "");
}

OpPipeline::OpPipeline(const OpEntry &entry, const OpType &type, const Target &target,
                       const Method &method)
    : target(kernel_target(target)) {
  const auto generator =
      Internal::GeneratorRegistry::create(entry.name, GeneratorContext(this->target));
  generator->set_generatorparam_value("element", type.is_fast() ? "f32" : type.name);
  generator->set_generatorparam_value("fast", type.is_fast() ? "true" : "false");
  Method &chosen = dynamic_cast<Stages &>(*generator).method;
  chosen = {method.f32, method.f16, method.bf16, chosen.stager};
  pipeline = generator->build_pipeline();
  output = pipeline.outputs().at(0);
  const auto funcs = Internal::find_transitive_calls(output.function());
  for (const std::string &name : Internal::topological_order({output.function()}, funcs)) {
    // An input's accessor is a Func too.
    if (name != output.name() && !plain_name(name).ends_with("_im"))
      stages.emplace_back(funcs.at(name));
  }
  col = output.args().at(0);
  row = output.args().at(1);

  for (const auto &info : generator->arginfos()) {
    if (info.dir != Internal::ArgInfoDirection::Input) continue;
    Parameter input = generator->input_parameter(info.name).at(0);
    const auto kind = input.is_buffer() ? Argument::InputBuffer : Argument::InputScalar;
    arguments.emplace_back(input.name(), kind, input.type(), input.dimensions(),
                           input.get_argument_estimates());
    if (!input.is_buffer()) {
      input.set_estimate(1.0F);  // autoschedulers need one, though no bound depends on it
      continue;
    }
    input.set_min_constraint(0, 0);
    input.set_min_constraint(1, 0);
    operands.push_back(input);
  }
  for (const Func &each : pipeline.outputs()) {
    each.output_buffers().at(0).dim(0).set_min(0).dim(1).set_min(0);
    for (const OutputImageParam &buffer : each.output_buffers())
      operands.push_back(buffer.parameter());
  }
}

Internal::LoweredFunc OpPipeline::lower() {
  return pipeline.compile_to_module(arguments, "kernel", target).functions().back();
}

std::vector<Func> OpPipeline::stages_named(const std::string &name) const {
  std::vector<Func> found = stages;
  std::erase_if(found, [&](const Func &func) { return plain_name(func.name()) != name; });
  if (found.empty()) throw std::runtime_error("the op has no stage named " + name);
  return found;
}

bool OpPipeline::has_stage(const std::string &name) const {
  return std::ranges::any_of(stages,
                             [&](const Func &func) { return plain_name(func.name()) == name; });
}

bool OpPipeline::has_input(const std::string &name) const {
  return std::ranges::any_of(arguments,
                             [&](const Argument &input) { return plain_name(input.name) == name; });
}

Expr OpPipeline::width() const {
  return Internal::Variable::make(Int(32), operands[0].name() + ".extent.0", operands[0]);
}

std::vector<int> OpPipeline::strides_in(const OpLayout &layout) const {
  std::vector<int> strides;
  strides.reserve(operands.size());
  for (const Parameter &operand : operands)
    strides.push_back(layout.stride_of(plain_name(operand.name())));
  return strides;
}

uint64_t fingerprint_of(const OpEntry &op) {
  std::ostringstream text;
  for (const OpType &type : op.types) {
    OpPipeline built(op, type, get_host_target());
    built.stages.push_back(built.output);
    for (const Func &func : built.stages) {
      for (const Expr &value : func.function().values())
        text << Internal::common_subexpression_elimination(value);
    }
  }
  // Halide numbers its temporaries by how many it has made before, so they are numbered afresh.
  const std::string printed = text.str();
  const std::regex word(R"([\w$.]+|\S)");
  const std::regex temporary(R"(t\d+)");
  std::map<std::string, size_t> numbers;
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (std::sregex_iterator at(printed.begin(), printed.end(), word), end; at != end; ++at) {
    std::string token = at->str();
    token = std::regex_match(token, temporary)
                ? "t" + std::to_string(numbers.emplace(token, numbers.size()).first->second)
                : token.substr(0, token.find('$'));
    for (const char letter : token) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  }
  return hash;
}

void write_text(const std::string &path, const std::string &text) {
  Internal::write_entire_file(path, text.data(), text.size());
}

void write_llvm_module(const std::vector<Internal::LoweredFunc> &functions, const Target &target,
                       const std::string &bridged, const std::string &stem) {
  Module module("sluice", kernel_target(target));
  module.set_any_strict_float(true);
  for (const Internal::LoweredFunc &function : functions) module.append(function);
  module.compile({{OutputFileType::llvm_assembly, stem + ".ll"}});
  write_text(stem + ".bridge.ll", bridged);
}

}  // namespace sluice
