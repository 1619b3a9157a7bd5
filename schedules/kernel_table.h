// The table of CPU kernels: which variants exist for an op on a target, and how each is scheduled.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "runtime/kernel.h"
#include "schedules/cpu_target.h"

namespace sluice {

inline constexpr uint64_t kStreamingThreshold = 32 << 20;  // in bytes, until it is tuned

// By Role. The first three are also the size classes of tuning.
inline constexpr std::array kRoleNames{"small", "medium", "large", "edge"};

struct KernelSpec {
  std::string op;
  Element element;
  int type_index;  // in CpuKernels
  Layout layout;
  Role role;
  Schedule schedule;
  bool masked = false;  // takes any width
  std::string symbol;   // roles and tunings with one schedule share it
  size_t tuning = 0;    // among its target's

  // The columns that it is given must be a multiple of this.
  [[nodiscard]] int tile() const { return masked ? 1 : schedule.vector * schedule.unroll; }
};

struct TunedTarget {
  CpuTarget target;
  std::vector<Winners> tunings;
};

std::vector<KernelSpec> cpu_kernels(const std::string &op, const TunedTarget &tuned);

// C++ source for the runtime: one op's kernels on every target, and the list of targets.
std::string kernel_table_source(const std::string &op, size_t op_index,
                                const std::vector<TunedTarget> &targets);
std::string target_table_source(const std::vector<TunedTarget> &targets);

}  // namespace sluice
