// What a CPU target decides: its loop structure and its instructions. Each file under targets/
// registers one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/lowering/instructions.h"
#include "generators/exponential.h"
#include "schedules/schedule.h"

namespace sluice {

// What only some of a target's CPUs have. A kernel in which the selector finds work is compiled
// again with it, and the library chooses at run time.
struct Extension {
  std::string feature;  // as a Halide target string spells it
  Selector selector;
};

// What a target may look at to choose a schedule.
struct KernelKind {
  Element element;
  int parameters;
  bool is_derivative;
  // It has clamps, a beta for each element or interleaved inputs, which all take registers.
  bool is_general;
  bool writes_bytes;  // which are packed from four registers at once
};

struct CpuTarget {
  std::string name;
  // The architecture and features. Its operating system is replaced by the one being built for.
  Halide::Target halide;
  bool masked_edges = false;      // can load and store part of a register, of any element type
  bool streams = false;           // has non-temporal stores worth using
  int guarded_lanes = 0;          // code with range guards takes this many elements at a time
  bool spares_registers = false;  // and loads its constants anew at each use
  Method method;                  // the exponential for each type
  std::function<Schedule(const KernelKind &)> schedule;  // in cache, until tuning says otherwise
  // Ahead of the portable ones. The argument says that the kernel both reads and writes bf16.
  std::function<std::vector<Selector>(bool)> selectors;
  std::vector<Extension> extensions;  // a CPU with one is taken to have those after it

  [[nodiscard]] int register_bytes() const { return halide.natural_vector_size<float>() * 4; }
  // The elements that are widened to f32 together. A target may reorder the lanes among them.
  [[nodiscard]] int lanes_of(Element element) const {
    return register_bytes() / (element == Element::bf16 ? 2 : 4);
  }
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
