#include "runtime/gating.h"

sluice_gating sluice_gating_default(void) { return {1, INFINITY, INFINITY, 0}; }
sluice_gating sluice_gating_gpt_oss(void) { return {1.702F, 7, 7, 1}; }
sluice_gating sluice_gating_deepseek_v4(void) { return {1, 10, 10, 0}; }
