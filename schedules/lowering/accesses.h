// How tiles reach memory.
#pragma once

#include "schedules/lowering/bridge.h"
#include "schedules/lowering/tile.h"

namespace sluice {

// Prefetches each cache line that the tile would load `bytes_ahead` further on. Halide's own
// directive gives the non-temporal hint, which measures slower than no prefetch at all.
Halide::Internal::Stmt prefetch_loads(const Tile &tile, Bridge &bridge, int bytes_ahead);

// Turns each load of stride 2 into two dense loads and a shuffle, per register. The second load
// overlaps the first, so that nothing is read past the last element.
Halide::Internal::Stmt densify_loads(const Halide::Internal::Stmt &body, int register_bytes);

// Promises that each dense vector starts on a multiple of its size, or of `bytes` if that is less.
Halide::Internal::Stmt align_accesses(const Halide::Internal::Stmt &body, Bridge &bridge,
                                      int bytes);

// Makes every store non-temporal. Tiles must start on a multiple of `register_bytes`.
Halide::Internal::Stmt stream_stores(const Halide::Internal::Stmt &body, Bridge &bridge,
                                     int register_bytes);

}  // namespace sluice
