#include "runtime/cpu/targets.h"

#include <cstdlib>
#include <cstring>

#include "runtime/cpu/features.h"
#include "runtime/cpu/microarchitecture.h"

const char *sluice_target_name(size_t index) {
  const char *previous = "";
  for (const sluice::CpuTargetInfo &tuning : sluice::kCpuTargets) {
    if (std::strcmp(tuning.name, previous) != 0 && index-- == 0) return tuning.name;
    previous = tuning.name;
  }
  return nullptr;
}

const char *sluice_tuning_name(size_t index) {
  return index < sluice::kCpuTargets.size() ? sluice::kCpuTargets[index].tuning : nullptr;
}

namespace sluice {
namespace {

TargetChoice tuned_for_this_cpu(size_t first) {
  return TargetChoice::of(first + tuning_for(this_cpu(), kCpuTargets.subspan(first)));
}

}  // namespace

size_t tuning_for(CpuModel cpu, std::span<const CpuTargetInfo> tunings) {
  for (size_t i = 0; i < tunings.size(); ++i) {
    const bool is_of_target = std::strcmp(tunings[i].name, tunings[0].name) == 0;
    if (is_of_target && are_alike(tunings[i].measured_on, cpu)) return i;
  }
  return 0;
}

TargetChoice find_target(const char *name) {
  for (size_t i = 0; i < kCpuTargets.size(); ++i) {
    const bool names_target = std::strcmp(kCpuTargets[i].name, name) == 0;
    if (!names_target && std::strcmp(kCpuTargets[i].tuning, name) != 0) continue;
    if (!cpu_supports(kCpuTargets[i].halide_target))
      return TargetChoice::failure(SLUICE_ERROR_UNSUPPORTED_TARGET);
    return names_target ? tuned_for_this_cpu(i) : TargetChoice::of(i);
  }
  return TargetChoice::failure(SLUICE_ERROR_UNKNOWN_TARGET);
}

TargetChoice choose_default_target() {
  const char *name = std::getenv("SLUICE_TARGET");
  if (name != nullptr && *name != '\0') return find_target(name);
  for (size_t i = 0; i < kCpuTargets.size(); ++i) {
    if (cpu_supports(kCpuTargets[i].halide_target)) return tuned_for_this_cpu(i);
  }
  return TargetChoice::failure(SLUICE_ERROR_UNSUPPORTED_TARGET);
}

}  // namespace sluice
