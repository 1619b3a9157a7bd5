// How tiles reach memory.
#pragma once

#include "compiler/lowering/bridge.h"
#include "compiler/lowering/tile.h"

namespace sluice {

// Prefetches each cache line that the tile would load `bytes_ahead` further on. Halide's own
// directive gives the non-temporal hint, which measures slower than no prefetch at all.
Halide::Internal::Stmt prefetch_loads(const Tile &tile, Bridge &bridge, int bytes_ahead);

// Makes what follows load its inputs anew. LLVM would otherwise keep them from a tile's range test
// for the sake of its rare branches, and spill them on the way to the usual one. On x86 it also
// leaves a comment in the assembly, by which tests know those branches.
Halide::Internal::Stmt forget_loads(Bridge &bridge, const Halide::Target &target);

// Loads f16 a register's worth at a time, so that the conversion reads memory itself. LLVM would
// load twice as much and shuffle out each half.
Halide::Internal::Stmt widen_f16_from_memory(const Halide::Internal::Stmt &body, Bridge &bridge,
                                             int register_bytes);

// Adds what was stored in `buffer` to the doubles that it holds instead. As an RDom this would be a
// second output with loops of its own, and the exponential would be computed twice.
Halide::Internal::Stmt add_to_doubles(const Halide::Internal::Stmt &body,
                                      const std::string &buffer);

// Promises that each dense vector starts on a multiple of its size, or of `bytes` if that is less.
Halide::Internal::Stmt align_accesses(const Halide::Internal::Stmt &body, Bridge &bridge,
                                      int bytes);

// Makes the outputs' stores non-temporal, which no Halide release can say. Tiles must start on a
// multiple of `register_bytes`. An output named `cached` is left as it is.
Halide::Internal::Stmt stream_stores(const Halide::Internal::Stmt &body, Bridge &bridge,
                                     int register_bytes, const std::string &cached);

}  // namespace sluice
