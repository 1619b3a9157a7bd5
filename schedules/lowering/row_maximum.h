#pragma once

#include "schedules/lowering/tile.h"

namespace sluice {

// Runs the loops over a row twice: to find its row_maximum, and then with that known.
// `combine` gives the maximum of the whole row from the `lanes` maxima that one run has found.
// The second output, being the same throughout, is stored only where `stores_row_value`.
Halide::Internal::Stmt in_two_passes(
    const Halide::Internal::Stmt &loops, int lanes,
    const std::function<Halide::Expr(const Halide::Expr &)> &combine,
    const Halide::Expr &stores_row_value);

}  // namespace sluice
