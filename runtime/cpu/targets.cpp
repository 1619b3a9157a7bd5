#include "runtime/cpu/targets.h"

#include <cstdlib>
#include <cstring>

#include "runtime/cpu/features.h"

const char *sluice_target_name(size_t index) {
  return index < sluice::kCpuTargets.size() ? sluice::kCpuTargets[index].name : nullptr;
}

namespace sluice {

TargetChoice find_target(const char *name) {
  for (size_t i = 0; i < kCpuTargets.size(); ++i) {
    if (std::strcmp(kCpuTargets[i].name, name) != 0) continue;
    return cpu_supports(kCpuTargets[i].halide_target)
               ? TargetChoice::of(i)
               : TargetChoice::failure(SLUICE_ERROR_UNSUPPORTED_TARGET);
  }
  return TargetChoice::failure(SLUICE_ERROR_UNKNOWN_TARGET);
}

TargetChoice choose_default_target() {
  const char *name = std::getenv("SLUICE_TARGET");
  if (name != nullptr && *name != '\0') return find_target(name);
  for (size_t i = 0; i < kCpuTargets.size(); ++i) {
    if (cpu_supports(kCpuTargets[i].halide_target)) return TargetChoice::of(i);
  }
  return TargetChoice::failure(SLUICE_ERROR_UNSUPPORTED_TARGET);
}

}  // namespace sluice
