// The table of CPU kernels: which variants exist for an op on a target, and how each is scheduled.
#pragma once

#include <string>
#include <vector>

#include "runtime/kernel.h"
#include "schedules/cpu_target.h"

namespace sluice {

struct KernelSpec {
  std::string op;
  Element element;
  bool fast;
  Layout layout;
  Role role;
  LoopSchedule loops;
  bool masked = false;  // takes any width
  std::string symbol;

  [[nodiscard]] int type_index() const { return fast ? kFastF32 : static_cast<int>(element); }
  [[nodiscard]] std::string type_name() const;
};

std::string element_name(Element element);

std::vector<KernelSpec> cpu_kernels(const std::string &op, const CpuTarget &target);

// C++ source for the runtime: one op's kernels on every target, and the list of targets.
std::string kernel_table_source(const std::string &op, size_t op_index,
                                const std::vector<CpuTarget> &targets);
std::string target_table_source(const std::vector<CpuTarget> &targets);

}  // namespace sluice
