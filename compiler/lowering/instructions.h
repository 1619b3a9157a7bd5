// Instruction selection: what each primitive becomes on a target.
#pragma once

#include <functional>
#include <vector>

#include "compiler/lowering/bridge.h"
#include "generators/primitives.h"

namespace sluice {

using Exprs = std::vector<Expr>;

// Returns the code for one use of a primitive, or an undefined Expr to pass it on. The arguments
// are cheap to repeat, and have equal lanes: a whole tile, or one outside the loops.
using Selector = std::function<Expr(Bridge &, Primitive, const Exprs &)>;

// Replaces every primitive, asking the selectors in order.
Halide::Internal::Stmt select_instructions(const Halide::Internal::Stmt &body, Bridge &bridge,
                                           const std::vector<Selector> &selectors);

// Applies an operation of a fixed width to arguments of any width.
Expr per_register(int lanes, const Exprs &args,
                  const std::function<Expr(const Exprs &)> &operation);

// The same for a bridged f32 instruction.
Expr per_register(Bridge &bridge, int lanes, const std::string &code, const Exprs &args);

// Plain Halide, for every target.
Expr select_portable(Bridge &bridge, Primitive which, const Exprs &args);
// For targets with a fused multiply-add.
Expr select_fused(Bridge &bridge, Primitive which, const Exprs &args);
// For targets whose minimum and maximum instructions keep a NaN.
Expr select_nan_keeping_bounds(Bridge &bridge, Primitive which, const Exprs &args);
// For targets that convert f16 in hardware.
Expr select_hardware_f16(Bridge &bridge, Primitive which, const Exprs &args);
// Makes a shared_quotient a product, for a target whose rough_quotient is good to a few ULP.
Selector select_shared_reciprocal(const Selector &rough);
// Makes a tile's all_below with one comparison, in a register of this size.
Selector select_range_test(int register_bytes);

// The integers that an operand of all_below stands for.
Expr ordered_bits(const Expr &operand);

// The constants of a table_entry as an LLVM vector: `lanes` of them from `first`, wrapping around.
std::string table_constants(const Exprs &args, int first, int lanes);

// Combines the slices of `lanes` lanes that make up a vector.
Expr fold(const Expr &vector, int lanes, Expr (*combine)(Expr, Expr));

// Rounds f32 to bf16, leaving the result in the high half of each lane.
Expr round_to_bf16(const Expr &value);

}  // namespace sluice
