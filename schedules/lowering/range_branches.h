#pragma once

#include "schedules/lowering/bridge.h"
#include "schedules/lowering/tile.h"

namespace sluice {

// Branches on each all_below primitive of a tile, to a copy that relies on its answer.
Halide::Internal::Stmt branch_on_range(const Tile &tile, Bridge &bridge, int register_bytes);

// Answers false to every all_below.
Tile with_range_guards(Tile tile);

}  // namespace sluice
