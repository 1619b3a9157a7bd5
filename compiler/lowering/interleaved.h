#pragma once

#include "compiler/lowering/bridge.h"

namespace sluice {

// Makes accesses of stride 2 dense. Each `register_lanes` of a load become two loads and a blend,
// the second overlapping the first so that nothing is read past the last element. That mixes the
// lanes, so the other operands are shuffled to match. A pair of stores becomes one, which takes the
// second output to follow the first by one element. Halide's own strided loads read past the view,
// and shuffle twice as much.
Halide::Internal::Stmt densify_interleaved(const Halide::Internal::Stmt &body, Bridge &bridge,
                                           int register_lanes);

}  // namespace sluice
