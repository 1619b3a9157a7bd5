// Halide's specialize() can branch on a parameter, but not on data. This pass branches on the facts
// that the mathematics asks about a tile, each to code that relies on the answer.
#pragma once

#include "compiler/lowering/tile.h"

namespace sluice {

struct Branching {
  int guarded_lanes;  // code with range guards loops over this many at a time
  int extreme_lanes;  // the same for a tile of extreme values; 0 leaves those to the guards
  // Loads constants, and the parameters named below, anew at each use,
  // in tiles no wider than guarded_lanes.
  bool spares_registers = false;
  int lag = 0;  // of the ordinary code, as overlapped() takes it; 0 leaves it in order
  Halide::Internal::Stmt on_failure = Halide::Internal::Evaluate::make(0);  // follows a failed test
  std::vector<std::string> parameters;
};

// Runs `scheduled` if all of its values are ordinary, and otherwise a short loop made from `whole`,
// which is the same work as one tile.
Halide::Internal::Stmt branch_on_range(const Halide::Internal::Stmt &scheduled, const Tile &whole,
                                       const Branching &how);

// Answers false to every fact.
Tile with_range_guards(const Tile &tile);

}  // namespace sluice
