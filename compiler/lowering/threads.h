// Turns a pipeline's loops into the work of the thread at (`thread_x`, `thread_y`). Halide's
// gpu_tile would fix the block's shape, and its GPU back ends do not keep IEEE arithmetic.
#pragma once

#include <Halide.h>

#include <string>

namespace sluice {

// A thread takes one iteration of each loop or, with `takes_turns`, every nth: there are
// `col_threads` across and `row_threads` down.
Halide::Internal::Stmt loops_to_threads(const Halide::Internal::Stmt &body, bool takes_turns);

// The threads of a row share a block with other rows, and each must reach its shuffles and
// barriers. So those past the last row stay, and in_groups() leaves them no columns.
Halide::Internal::Stmt with_every_thread_in_a_row(const Halide::Internal::Stmt &body);

// Shrinks a stage that spans a row to the one vector that a thread writes and reads. Halide can
// only say so of its own GPU loops.
Halide::Internal::Stmt in_registers(const Halide::Internal::Stmt &body, const std::string &stage,
                                    int lanes);

// Adds up what a thread would store in `output`, lane by lane, and stores those sums once. As an
// RDom this would be a second output with loops of its own, and the exponential would be computed
// twice.
Halide::Internal::Stmt with_partial_sums(const Halide::Internal::Stmt &body,
                                         const Halide::Parameter &output, int lanes);

// The same with one sum for each row. A thread adds its terms in the order of their columns, and
// then the row's threads add theirs together.
Halide::Internal::Stmt with_row_sums(const Halide::Internal::Stmt &body,
                                     const Halide::Parameter &output);

}  // namespace sluice
