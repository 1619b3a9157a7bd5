#pragma once

#include "schedules/lowering/bridge.h"
#include "schedules/lowering/tile.h"

namespace sluice {

// Branches on the all_below primitives of a tile, each to a copy that relies on its answer. One
// branch is for ordinary values; a second is for saturated ones.
Halide::Internal::Stmt branch_on_range(const Tile &tile, Bridge &bridge, int register_bytes,
                                       size_t branches);

// Answers false to every all_below.
Tile with_range_guards(Tile tile);

}  // namespace sluice
