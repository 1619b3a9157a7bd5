#pragma once

#include "schedules/lowering/tile.h"

namespace sluice {

struct Branching {
  bool on_extremes;       // as well as on ordinary values
  int guarded_lanes = 0;  // if not 0, code with range guards loops over this many at a time
  Halide::Internal::Stmt on_failure = Halide::Internal::Evaluate::make(0);  // follows a failed test
  std::vector<Expr> postponed;  // tests that are left unanswered in the ordinary branch
};

// Branches on the all_below primitives of a tile, each to a copy that relies on its answer.
Halide::Internal::Stmt branch_on_range(const Tile &tile, const Branching &how,
                                       const TileCode &if_ordinary = &Tile::code);

// Answers false to every all_below.
Tile with_range_guards(Tile tile);

}  // namespace sluice
