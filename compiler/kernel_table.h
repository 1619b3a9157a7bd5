// The table of CPU kernels: which variants exist for an op on a target, and how each is scheduled.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "compiler/op_table.h"
#include "runtime/kernel.h"
#include "schedules/cpu_target.h"

namespace sluice {

inline constexpr uint64_t kStreamingThreshold = 32 << 20;  // in bytes, until it is tuned

// By Role. The first three are also the size classes of tuning.
inline constexpr std::array kRoleNames{"small", "medium", "large", "edge"};

struct KernelSpec {
  const OpEntry *op;
  OpType type;
  size_t layout;  // among the op's
  Role role;
  Schedule schedule;
  bool masked = false;                // takes any width
  std::vector<Extension> extensions;  // that it uses
  std::string symbol;                 // kernels that would be the same share it
  bool is_tuned = false;
  size_t row = 0;  // among its target's

  // The columns that it is given must be a multiple of this.
  [[nodiscard]] int tile() const { return masked ? 1 : schedule.loops().tile; }
};

struct TunedTarget {
  CpuTarget target;
  std::vector<Winners> tunings;

  // The runtime's tables have a row for each tuning with all the extensions, and then again with
  // one fewer, down to none.
  [[nodiscard]] size_t rows() const { return tunings.size() * (target.extensions.size() + 1); }
  [[nodiscard]] const Winners &tuning_in(size_t row) const { return tunings[row % tunings.size()]; }
  [[nodiscard]] std::span<const Extension> extensions_in(size_t row) const {
    return std::span(target.extensions).subspan(row / tunings.size());
  }
};

std::vector<KernelSpec> cpu_kernels(const OpEntry &op, const TunedTarget &tuned);

// Parts of C++ source. The first two define kTable and kRows, and the third is an Op with kTable.
std::string cpu_table_definition(const OpEntry &op, const std::vector<TunedTarget> &targets);
std::string target_rows_definition(const std::vector<TunedTarget> &targets);
std::string op_initializer(const OpEntry &op, size_t index);

// C++ source for the runtime: one op's kernels on every target, and the list of targets.
std::string kernel_table_source(const OpEntry &op, const std::vector<TunedTarget> &targets);
std::string target_table_source(const std::vector<TunedTarget> &targets);

}  // namespace sluice
