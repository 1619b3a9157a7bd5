#include "schedules/pipeline.h"

#include <array>
#include <map>
#include <regex>
#include <sstream>

namespace sluice {

using namespace Halide;

Target kernel_target(Target target) {
  target.set_features(
      {Target::StrictFloat, Target::NoRuntime, Target::NoAsserts, Target::NoBoundsQuery});
  return target;
}

std::string element_name(Element element) {
  return std::array{"f32", "f16", "bf16", "byte"}.at(static_cast<size_t>(element));
}

OpPipeline::OpPipeline(const std::string &op, Element element, const Target &target, bool fast)
    : target(kernel_target(target)) {
  const auto generator = Internal::GeneratorRegistry::create(op, GeneratorContext(this->target));
  generator->set_generatorparam_value("element", element_name(element));
  generator->set_generatorparam_value("fast", fast ? "true" : "false");
  pipeline = generator->build_pipeline();
  traits = dynamic_cast<const OpTraits &>(*generator);
  output = pipeline.outputs().at(0);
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
  OutputImageParam first_output = output.output_buffers().at(0);
  first_output.dim(0).set_min(0).dim(1).set_min(0);
  for (const OutputImageParam &buffer : output.output_buffers())
    operands.push_back(buffer.parameter());
}

Internal::LoweredFunc OpPipeline::lower() {
  return pipeline.compile_to_module(arguments, "kernel", target).functions().back();
}

OpTraits traits_of(const std::string &op) {
  return OpPipeline(op, Element::f32, get_host_target()).traits;
}

uint64_t fingerprint_of(const std::string &op) {
  std::ostringstream text;
  for (const Element element : traits_of(op).elements) {
    const OpPipeline built(op, element, get_host_target());
    for (const Expr &value : built.output.function().values()) {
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
