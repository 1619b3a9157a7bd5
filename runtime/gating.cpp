#include "runtime/gating.h"

#include "runtime/exact_exponential.h"

sluice_gating sluice_gating_default(void) { return {1, INFINITY, INFINITY, 0}; }
sluice_gating sluice_gating_gpt_oss(void) { return {1.702F, 7, 7, 1}; }
sluice_gating sluice_gating_deepseek_v4(void) { return {1, 10, 10, 0}; }

sluice_gating sluice_gating_step(float limit) {
  // From here SiLU is its argument in f32. A limit that is not valid is left for a call to refuse.
  constexpr float kLinear = 32;
  if (!(0 < limit && limit < kLinear)) return {1, limit, limit, 0};
  // The gate is limit * (1 + e^-gate). Each step leaves under 0.37 of the error.
  sluice::Wide gate = limit;
  for (int step = 0; step < 32; ++step) gate = limit * (1 + sluice::exact_exponential(-gate).value);
  return {1, static_cast<float>(gate), limit, 0};
}
