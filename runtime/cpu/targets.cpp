#include "runtime/cpu/targets.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/cpu/features.h"
#include "runtime/cpu/microarchitecture.h"

namespace sluice {
namespace {

// Of the distinct values of a field, in the order that they first appear.
const char *distinct_name(const char *CpuTargetInfo::*field, size_t index) {
  for (auto row = kCpuTargets.begin(); row != kCpuTargets.end(); ++row) {
    const bool is_new = std::none_of(kCpuTargets.begin(), row, [&](const CpuTargetInfo &earlier) {
      return std::strcmp(earlier.*field, (*row).*field) == 0;
    });
    if (is_new && index-- == 0) return (*row).*field;
  }
  return nullptr;
}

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
  sluice_status failure = SLUICE_ERROR_UNKNOWN_TARGET;
  for (size_t i = 0; i < kCpuTargets.size(); ++i) {
    const bool names_target = std::strcmp(kCpuTargets[i].name, name) == 0;
    if (!names_target && std::strcmp(kCpuTargets[i].tuning, name) != 0) continue;
    if (cpu_supports(kCpuTargets[i].halide_target))
      return names_target ? tuned_for_this_cpu(i) : TargetChoice::of(i);
    failure = SLUICE_ERROR_UNSUPPORTED_TARGET;
  }
  return TargetChoice::failure(failure);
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

const char *sluice_target_name(size_t index) {
  return sluice::distinct_name(&sluice::CpuTargetInfo::name, index);
}

const char *sluice_tuning_name(size_t index) {
  return sluice::distinct_name(&sluice::CpuTargetInfo::tuning, index);
}
