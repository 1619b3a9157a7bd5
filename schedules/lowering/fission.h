// Splits a loop at its tiles' midway values. Two short chains of dependent instructions keep a CPU
// busier than one that outgrows its scheduler.
#pragma once

#include "schedules/lowering/range_branches.h"

namespace sluice {

// Takes a row in blocks of `elements`. One loop runs `first` and keeps each ordinary tile's midway
// values on the stack, and a second finishes those tiles. The first loop does any others whole.
Halide::Internal::Stmt with_fission(const Halide::Internal::For &loop, const Tile &tile,
                                    const Halide::Internal::Stmt &first, int elements,
                                    const Branching &how);

}  // namespace sluice
