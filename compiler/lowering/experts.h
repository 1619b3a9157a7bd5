// What a GPU thread finds out when it runs: whether its row is live, which group it serves, and the
// values of optional operands. These are lets around the lowered pipeline, which sees only `rows`
// rows of `cols` columns.
#pragma once

#include <Halide.h>

#include <string>
#include <vector>

namespace sluice {

// An operand that the generator does not know. It follows the op's own.
struct ExtraOperand {
  std::string name;
  Halide::Type type;
  int index;
};

// Lowers `rows` to the count of the batch's expert, if the call has counts.
Halide::Internal::Stmt with_live_rows(const Halide::Internal::Stmt &body,
                                      const ExtraOperand &counts);

// Reads 1 in place of weights that the call lacks.
Halide::Internal::Stmt with_optional_weights(const Halide::Internal::Stmt &body,
                                             const ExtraOperand &weights);

// Reads a parameter from memory, if the call has that operand.
Halide::Internal::Stmt with_scale_from_memory(const Halide::Internal::Stmt &body,
                                              const std::string &parameter,
                                              const ExtraOperand &given);

// Shows each `col_threads` neighbours one group of their row, as if it were the whole row. Those
// with no group or no live row get no columns, and so only join in their block's shuffles and
// barriers. The last of the `operands` has a column for each `codes_in_byte` of the others'.
// What is stored in the stage `scale` also goes to its place in `scales`, and zeros to the padding.
Halide::Internal::Stmt in_groups(const Halide::Internal::Stmt &body,
                                 const std::vector<Halide::Parameter> &operands, int codes_in_byte,
                                 const std::string &scale, const ExtraOperand &scales);

}  // namespace sluice
