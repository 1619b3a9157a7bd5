// What a CPU target decides: its loop structure and its instructions. Each file under targets/
// registers one.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "generators/traits.h"
#include "schedules/lowering/instructions.h"
#include "schedules/schedule.h"

namespace sluice {

// An instruction that only some of a target's CPUs have, and that only lookups gain from.
struct LookupExtension {
  std::string feature;  // as a Halide target string spells it; empty if there is none
  Selector selector;
};

struct CpuTarget {
  std::string name;
  // The architecture and features. Its operating system is replaced by the one being built for.
  Halide::Target halide;
  bool masked_edges = false;  // can load and store part of a register, of any element type
  bool streams = false;       // has non-temporal stores worth using
  int guarded_lanes = 0;  // where a whole tile with its range guards would not fit the registers
  std::array<Schedule, kWeightCount> schedules;             // in cache, until tuning says otherwise
  std::function<std::vector<Selector>(Element)> selectors;  // ahead of the portable ones
  LookupExtension lookup_extension;

  [[nodiscard]] int register_bytes() const { return halide.natural_vector_size<float>() * 4; }
};

struct RegisterCpuTarget {
  explicit RegisterCpuTarget(CpuTarget (*describe)());
};

// `name` is a registered target or any Halide target string. `platform` is the arch-bits-os that
// the library is for. Throws if the two do not fit.
CpuTarget find_cpu_target(const std::string &name, const Halide::Target &platform);

// Portable primitives and a plain vector loop, for whatever Halide can compile.
CpuTarget portable_target(const std::string &name, const Halide::Target &halide);

}  // namespace sluice
