// Loops that only move or compare bits, compiled for the registers of each target.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/cpu/targets.h"

namespace sluice {

struct Movers {
  // The bits of the largest magnitude, where NaN is largest of all. `count` is a multiple of
  // kSmallestGroup.
  uint32_t (*largest_magnitude)(const float *values, int64_t count);
};

namespace movers {
extern const Movers avx512, avx2, portable;
}

inline const Movers &movers_for([[maybe_unused]] const CpuTargetInfo &target) {
#ifdef __x86_64__
  if (std::string_view(target.name) == "avx512") return movers::avx512;
  if (std::string_view(target.name) == "avx2") return movers::avx2;
#endif
  return movers::portable;
}

}  // namespace sluice
