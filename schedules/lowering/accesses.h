// How tiles reach memory.
#pragma once

#include "schedules/lowering/bridge.h"
#include "schedules/lowering/tile.h"

namespace sluice {

// Prefetches each cache line that the tile would load `bytes_ahead` further on. Halide's own
// directive gives the non-temporal hint, which measures slower than no prefetch at all.
Halide::Internal::Stmt prefetch_loads(const Tile &tile, Bridge &bridge, int bytes_ahead);

// Makes accesses of stride 2 dense. A load becomes two and a shuffle for each register, the second
// overlapping the first so that nothing is read past the last element. A pair of stores becomes
// one, which takes the second output to follow the first by one element.
Halide::Internal::Stmt densify_accesses(const Halide::Internal::Stmt &body, int register_bytes);

Halide::Internal::Stmt replace_stores(
    const Halide::Internal::Stmt &body, const std::string &buffer,
    const std::function<Halide::Internal::Stmt(const Halide::Internal::Store &)> &replace);

// Adds what was stored in `buffer` to the doubles that it holds instead.
Halide::Internal::Stmt add_to_doubles(const Halide::Internal::Stmt &body,
                                      const std::string &buffer);

// Promises that each dense vector starts on a multiple of its size, or of `bytes` if that is less.
Halide::Internal::Stmt align_accesses(const Halide::Internal::Stmt &body, Bridge &bridge,
                                      int bytes);

// Makes every store non-temporal. Tiles must start on a multiple of `register_bytes`.
Halide::Internal::Stmt stream_stores(const Halide::Internal::Stmt &body, Bridge &bridge,
                                     int register_bytes);

}  // namespace sluice
