// The selectors that AVX2 and AVX-512 share. `lanes` counts the f32 values in a register.
#pragma once

#include "compiler/lowering/instructions.h"

namespace sluice {

// Minima and maxima, which LLVM does not always see in a select; table entries, by a permute; and
// bytes, by saturating packs.
Selector select_x86(int lanes);

// Treats a register of bf16 as 32-bit pairs, which widens it without moving anything across lanes.
// Each two registers of f32 then hold the even columns, and the odd ones, which only a bf16 result
// puts back for free.
Selector select_paired_bf16(bool is_wanted, int lanes);

}  // namespace sluice
