// Ops whose second output is one value for each row, drawn from its row_maximum.
#pragma once

#include "schedules/lowering/tile.h"

namespace sluice {

// Runs the loops over a row to find its maximum, and then `body`. `combine` gives the maximum of
// the whole row from the `lanes` maxima that one run has found.
Halide::Internal::Stmt with_row_maximum(const Halide::Internal::Stmt &loops, int lanes,
                                        const std::function<Expr(const Expr &)> &combine,
                                        const Halide::Internal::Stmt &body);

// The second output as a scalar, for use in such a body.
Expr row_value(const Tile &tile);

// The tile with a scalar in place of its second output, wherever that is used.
Tile given_row_value(const Tile &tile, const Expr &value);

}  // namespace sluice
