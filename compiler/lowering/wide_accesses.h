// How a GPU thread reaches memory in whole vectors. Halide would give each element of an operand
// its own access unless the stride is 1, and specialize() would repeat all of the arithmetic.
#pragma once

#include "compiler/lowering/tile.h"

namespace sluice {

// Issues every load of an operand ahead of `code`, so that all are in flight before a branch on
// their values. If `is_wide`, a stride that is a variable must be 1 or, to broadcast, 0.
Halide::Internal::Stmt with_loads_first(const Tile &tile, const TileCode &code, bool is_wide);

// Makes the vector accesses of stride 2 dense. Such operands come in pairs, and the second of each
// must follow the first by one element, with the same row stride.
Halide::Internal::Stmt join_pairs(const Halide::Internal::Stmt &body,
                                  const std::vector<Halide::Parameter> &operands,
                                  const std::vector<int> &strides);

}  // namespace sluice
