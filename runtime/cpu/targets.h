// Chooses among the CPU targets that were built, and among the tunings of each.
#pragma once

#include <sluice/sluice.h>

#include <atomic>
#include <span>

#include "runtime/kernel.h"

namespace sluice {

// Generated: the best target first, with its tunings in a run that starts with the default one. The
// run is repeated for each extension that a CPU may lack.
extern const std::span<const CpuTargetInfo> kCpuTargets;

// An index in kCpuTargets, the reason there is none, or no choice yet. One word, so that it can be
// atomic.
class TargetChoice {
 public:
  constexpr TargetChoice() = default;
  static TargetChoice of(size_t index) { return TargetChoice(static_cast<int>(index) + 1); }
  static TargetChoice failure(sluice_status status) { return TargetChoice(-int{status}); }

  [[nodiscard]] bool is_made() const { return code_ != 0; }
  [[nodiscard]] size_t index() const { return code_ - 1; }
  [[nodiscard]] sluice_status status() const {
    return code_ < 0 ? static_cast<sluice_status>(-code_) : SLUICE_OK;
  }

 private:
  explicit TargetChoice(int code) : code_(code) {}
  int code_ = 0;
};

// Of the first target in `tunings`: the first one measured on a CPU like `cpu`, or else the
// default.
size_t tuning_for(CpuModel cpu, std::span<const CpuTargetInfo> tunings);

// By the name of a target, or of one of its tunings.
TargetChoice find_target(const char *name);
TargetChoice choose_default_target();

inline TargetChoice default_target() {
  // Racing threads all store the same answer, so there is no lock for a fork to inherit.
  static constinit std::atomic<TargetChoice> remembered;
  TargetChoice target = remembered.load(std::memory_order_relaxed);
  if (!target.is_made()) {
    target = choose_default_target();
    remembered.store(target, std::memory_order_relaxed);
  }
  return target;
}

}  // namespace sluice
