#include "compiler/device_thread.h"

#include <map>

#include "compiler/lowering/accesses.h"
#include "compiler/lowering/range_branches.h"
#include "compiler/lowering/threads.h"
#include "compiler/lowering/wide_accesses.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// Leaves Halide ignorant of each column stride that need not be 1, or it would lower strided loads
// itself. Returns those that the layout fixes.
std::map<std::string, Expr> free_strides(OpPipeline &op, const DeviceKernelSpec &kernel,
                                         const std::vector<int> &strides) {
  const size_t inputs = op.operands.size() - op.output.outputs();
  const bool broadcasts = !is_in_layout(kernel.variant) && inputs > 1;
  std::map<std::string, Expr> known;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (kernel.variant == kStrided || strides[i] != 1 || (broadcasts && i < inputs))
      op.operands[i].set_stride_constraint(0, {});
    if (strides[i] != 1) known[op.operands[i].name() + ".stride.0"] = strides[i];
  }
  // So that both of an interleaved pair are seen to come from the same loads.
  if (strides[0] == 2)
    op.operands[1].set_stride_constraint(
        1, Variable::make(Int(32), op.operands[0].name() + ".stride.1", op.operands[0]));
  return known;
}

Stmt shape_tile(const Tile &tile, const DeviceKernelSpec &kernel, const DeviceTarget &target) {
  if (tile.is_masked()) return with_range_guards(tile).in_steps(1);
  const TileCode code = [&](const Tile &loaded) {
    return target.branches_on_range
               ? branch_on_range(loaded.code(), loaded, {.guarded_lanes = loaded.lanes()})
               : with_range_guards(loaded).code();
  };
  return with_loads_first(tile, code, kernel.variant != kStrided);
}

// Adds what a SwiGLU's kernel may find in memory, in the order of DeviceArguments.
void add_optional_operands(DeviceThread &thread, const OpPipeline &op, OpKind kind) {
  Stmt &body = thread.function.body;
  const auto next = [&](const std::string &name, const Type &type) {
    return thread.extras.emplace_back(name, type, op.operands.size() + thread.extras.size());
  };
  for (int index = 0; const Parameter &operand : op.operands) {
    if (plain_name(operand.name()) == "weights")
      body = with_optional_weights(body, {operand.name(), operand.type(), index});
    ++index;
  }
  if (has_groups(kind)) {
    const Func scale = op.stage("group_scale");
    body = in_groups(body, op.operands, op.codes_in_byte(), scale.name(),
                     next("computed_scales", scale.type()));
  }
  for (const Argument &input : op.arguments) {
    if (plain_name(input.name) == "scale")
      body = with_scale_from_memory(body, input.name, next("given_scale", Int(32)));
  }
  if (op.has_input("gate")) body = with_live_rows(body, next("counts", Int(32)));
}

// For a thread that holds a whole group.
Expr select_unshared_maximum(Bridge & /*bridge*/, Primitive which, const Exprs &args) {
  return which == Primitive::shared_maximum ? args[0] : Expr();
}

}  // namespace

DeviceThread lower_thread(const DeviceKernelSpec &kernel, const DeviceTarget &target,
                          Bridge &bridge) {
  const OpKind kind = kernel.op->kind;
  const int lanes = kernel.threads.elements;
  const bool holds_values = has_groups(kind) && !takes_turns(kernel);
  OpPipeline op(*kernel.op, kernel.type, target.halide, target.method(kernel.type.element));
  const std::vector<int> strides =
      op.strides_in(kernel.op->layouts.at(is_in_layout(kernel.variant) ? 1 : kDense));
  const std::map<std::string, Expr> known = free_strides(op, kernel, strides);
  if (has_groups(kind)) {
    schedule_group_threads(op, kernel.threads, holds_values);
  } else {
    schedule_threads(op, kernel.threads, !sums(kind) || kernel.variant == kStrided);
  }

  DeviceThread thread{op.lower()};
  Stmt &body = thread.function.body;
  if (has_groups(kind)) body = with_every_thread_in_a_row(body);
  if (holds_values) body = in_registers(body, op.stage("value").name(), lanes);
  body = loops_to_threads(body, takes_turns(kernel));
  body = Tile::rewrite_each(body, [&](Tile tile) {
    for (const auto &[name, stride] : known)
      tile = tile.replace(Variable::make(Int(32), name), stride);
    return shape_tile(tile, kernel, target);
  });
  if (strides[0] == 2) body = join_pairs(body, op.operands, strides);
  if (kind == OpKind::summing) body = with_partial_sums(body, op.operands.back(), lanes);
  if (kind == OpKind::row_summing) body = with_row_sums(body, op.operands.back());
  if (!kernel.op->is_custom) add_optional_operands(thread, op, kind);
  std::vector<Selector> selectors = target.selectors(kernel.type.element);
  if (holds_values && op.is_nvfp4() && lanes == kNvfp4Group)
    selectors.insert(selectors.begin(), select_unshared_maximum);
  body = select_instructions(body, bridge, selectors);
  return thread;
}

}  // namespace sluice
