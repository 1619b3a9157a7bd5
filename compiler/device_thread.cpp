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
    const bool is_scales = kernel.op->kind == OpKind::grouping && i + 1 == strides.size();
    if (kernel.variant == kStrided || strides[i] != 1 || is_scales || (broadcasts && i < inputs))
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

// Nobody has checked a scale that is in memory, so one that is not valid becomes NaN.
Stmt with_scale_from_memory(const Stmt &body, const std::string &parameter) {
  const Expr given = Variable::make(Float(32), parameter);
  const Expr bits = Load::make(Int(32), kScaleOperand, 0, {}, {}, const_true(), {});
  const Expr infinity = reinterpret<int32_t>(Float(32).max());
  const Expr loaded = reinterpret<float>(select(0 < bits && bits < infinity, bits, Int(32).max()));
  const Expr scale =
      Call::make(Float(32), Call::if_then_else, {reinterpret<int32_t>(given) == 0, loaded, given},
                 Call::PureIntrinsic);
  return LetStmt::make("found_scale", scale,
                       substitute(parameter, Variable::make(Float(32), "found_scale"), body));
}

}  // namespace

DeviceThread lower_thread(const DeviceKernelSpec &kernel, const DeviceTarget &target,
                          Bridge &bridge) {
  const OpKind kind = kernel.op->kind;
  const int lanes = kernel.threads.elements;
  const bool holds_values = kind == OpKind::grouping && !takes_turns(kernel);
  OpPipeline op(*kernel.op, kernel.type, target.halide, target.method(kernel.type.element));
  const std::vector<int> strides =
      op.strides_in(kernel.op->layouts.at(is_in_layout(kernel.variant) ? 1 : kDense));
  const std::map<std::string, Expr> known = free_strides(op, kernel, strides);
  if (kind == OpKind::grouping) {
    schedule_group_threads(op, kernel.threads, holds_values);
  } else {
    schedule_threads(op, kernel.threads, kind != OpKind::summing);
  }

  DeviceThread thread{op.lower(), false};
  Stmt &body = thread.function.body;
  if (kind == OpKind::grouping) body = with_every_thread_in_a_row(body);
  if (holds_values) body = in_registers(body, op.stage("value").name(), lanes);
  body = loops_to_threads(body, takes_turns(kernel));
  body = Tile::rewrite_each(body, [&](Tile tile) {
    for (const auto &[name, stride] : known)
      tile = tile.replace(Variable::make(Int(32), name), stride);
    return shape_tile(tile, kernel, target);
  });
  if (strides[0] == 2) body = join_pairs(body, op.operands, strides);
  if (kind == OpKind::grouping)
    body = store_once(body, op.operands.back().name(), Variable::make(Int(32), "thread_x") == 0);
  if (kind == OpKind::summing) body = with_partial_sums(body, op.operands.back(), lanes);
  for (const Argument &input : op.arguments) {
    if (plain_name(input.name) != "scale") continue;
    body = with_scale_from_memory(body, input.name);
    thread.has_scale_operand = true;
  }
  body = select_instructions(body, bridge, target.selectors(kernel.type.element));
  return thread;
}

}  // namespace sluice
