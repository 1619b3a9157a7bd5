#include "schedules/cpu_target.h"

#include <stdexcept>

namespace sluice {
namespace {

using Halide::Target;

std::vector<CpuTarget (*)()> &registry() {
  static std::vector<CpuTarget (*)()> targets;
  return targets;
}

CpuTarget named_target(const std::string &name) {
  std::string known;
  for (const auto describe : registry()) {
    CpuTarget target = describe();
    if (target.name == name) return target;
    known += target.name + ", ";
  }
  if (!Target::validate_target_string(name)) {
    throw std::runtime_error("unknown target '" + name + "': use " + known +
                             "or a Halide target string such as x86-64-linux-sse41");
  }
  const Target halide(name);
  if (halide.has_gpu_feature())
    throw std::runtime_error("'" + name + "' is not a CPU target: use cuda or opencl");
  return portable_target(name, halide);
}

bool has_fma(const Target &target) {
  if (target.arch == Target::X86) return target.has_feature(Target::FMA);
  return target.bits == 64 && target.arch != Target::WebAssembly;
}

}  // namespace

RegisterCpuTarget::RegisterCpuTarget(CpuTarget (*describe)()) { registry().push_back(describe); }

CpuTarget find_cpu_target(const std::string &name, const Target &platform) {
  CpuTarget target = named_target(name);
  if (target.halide.arch != platform.arch || target.halide.bits != platform.bits) {
    throw std::runtime_error("target '" + name + "' cannot go into a library for " +
                             platform.to_string() + ": configure with a toolchain file for it");
  }
  target.halide.os = platform.os;
  return target;
}

CpuTarget portable_target(const std::string &name, const Target &halide) {
  CpuTarget target{.name = name, .halide = halide};
  const int lanes = std::min(2 * halide.natural_vector_size<float>(), 64);
  target.guarded_lanes = lanes;
  target.schedule = [lanes](const KernelKind &) { return Schedule{lanes}; };
  target.selectors = [halide](bool) {
    std::vector<Selector> selectors;
    if (has_fma(halide)) selectors.emplace_back(select_fused);
    if (halide.has_feature(Target::F16C)) selectors.emplace_back(select_hardware_f16);
    return selectors;
  };
  return target;
}

}  // namespace sluice
