// Rewrites of a tile: the straight-line code that computes one vector of each output.
#pragma once

#include "schedules/lowering/bridge.h"

namespace sluice {

// Branches each tile on its all_below primitive, into one copy with the range guards and one
// without. `register_bytes` is the width in which the test is made.
Halide::Internal::Stmt branch_on_range(const Halide::Internal::Stmt &body, Bridge &bridge,
                                       int register_bytes);

// Answers false to every all_below.
Halide::Internal::Stmt always_guard_range(const Halide::Internal::Stmt &body);

// Makes every store non-temporal. Tiles must start on a multiple of `register_bytes`.
Halide::Internal::Stmt stream_stores(const Halide::Internal::Stmt &body, Bridge &bridge,
                                     int register_bytes);

}  // namespace sluice
