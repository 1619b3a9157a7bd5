#include "compiler/cpu_module.h"

#include <ranges>

#include "compiler/lowering/accesses.h"
#include "compiler/lowering/entry_point.h"
#include "compiler/lowering/interleaved.h"
#include "compiler/lowering/range_branches.h"
#include "compiler/lowering/statements.h"
#include "schedules/cpu_loops.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// Halide may free a stage between two outputs' stores, which would split their tile. Without a
// Free, the stage lasts to the end of its Allocate.
class WithoutFrees : public IRMutator {
 protected:
  using IRMutator::visit;
  Stmt visit(const Free * /*stage*/) override { return Evaluate::make(0); }
};

// The body of each iteration of the loop over tiles, with its prefetches and its range branch.
Stmt shape_tile(const Stmt &body, const OpPipeline &op, const KernelSpec &kernel,
                const CpuTarget &target, Bridge &bridge) {
  Branching how{target.guarded_lanes, target.guarded_lanes * (target.spares_registers ? 1 : 2),
                target.spares_registers, kernel.schedule.lag, forget_loads(bridge, target.halide)};
  for (const Argument &argument : op.arguments) {
    if (argument.is_scalar()) how.parameters.push_back(argument.name);
  }
  // A masked kernel has two tiles: a whole vector, and part of one.
  if (kernel.masked) {
    return Tile::rewrite_each(
        body, [&](const Tile &tile) { return branch_on_range(tile.code(), tile, how); });
  }
  const Tile whole = Tile::inlined(body, kernel.tile());
  return Block::make(prefetch_loads(whole, bridge, kernel.schedule.prefetch),
                     branch_on_range(body, whole, how));
}

LoweredFunc lower_elementwise(OpPipeline &op, const KernelSpec &kernel, const CpuTarget &target,
                              Bridge &bridge) {
  // Strides are left unknown at first, or Halide would lower strided loads itself.
  const std::vector<int> strides = op.strides_in(kernel.op->layouts[kernel.layout]);
  std::map<std::string, Expr> known;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (strides[i] == 1) continue;
    op.operands[i].set_stride_constraint(0, {});
    known[op.operands[i].name() + ".stride.0"] = strides[i];
  }
  // Stages pass their lanes on in the order that they were widened to, so all must agree on it.
  const int lanes = target.lanes_of(kernel.type.element);
  const Schedule &schedule = kernel.schedule;
  if (!schedule.stages.empty() && schedule != schedule.widened_to(lanes))
    throw std::runtime_error("stages need vectors of " + std::to_string(lanes) + " or more");
  schedule_elementwise(op, schedule, kernel.masked);
  LoweredFunc lowered = op.lower();

  const std::string tiles = "." + loop_by(schedule.loops().tile).name();
  lowered.body = replace_named<For>(lowered.body, tiles, [&](const For &loop) {
    const Stmt body = WithoutFrees().mutate(substitute(known, loop.body));
    return For::make(loop.name, loop.min, loop.extent, loop.for_type, loop.partition_policy,
                     loop.device_api, shape_tile(body, op, kernel, target, bridge));
  });
  if (strides[0] == 2) lowered.body = densify_interleaved(lowered.body, bridge, lanes);
  return lowered;
}

LoweredFunc lower_groups(OpPipeline &op, const CpuTarget &target) {
  schedule_groups(op, target.register_bytes() / 4);
  return op.lower();
}

std::vector<Selector> selectors_for(const OpPipeline &op, const KernelSpec &kernel,
                                    const CpuTarget &target) {
  const bool keeps_type = op.output.types()[0] == storage_type(kernel.type.element);
  std::vector<Selector> selectors =
      target.selectors(keeps_type && kernel.type.element == Element::bf16);
  for (const Extension &extension : std::views::reverse(kernel.extensions))
    selectors.insert(selectors.begin(), extension.selector);
  selectors.insert(selectors.end(), {select_range_test(target.register_bytes()), select_portable});
  return selectors;
}

LoweredFunc lower(const KernelSpec &kernel, const CpuTarget &target, Bridge &bridge) {
  OpPipeline op(*kernel.op, kernel.type, target.halide, target.method);
  LoweredFunc lowered = has_groups(kernel.op->kind) ? lower_groups(op, target)
                                                    : lower_elementwise(op, kernel, target, bridge);
  Stmt &body = lowered.body;
  // Arm widens either half of a register directly.
  const bool is_x86_f16 = target.halide.arch == Target::X86 && kernel.type.element == Element::f16;
  if (is_x86_f16 && op.strides_in(kernel.op->layouts[kernel.layout])[0] == 1 &&
      kernel.role != kEdge)
    body = widen_f16_from_memory(body, bridge, target.register_bytes());
  body = select_instructions(body, bridge, selectors_for(op, kernel, target));
  if (kernel.op->kind == OpKind::summing) body = add_to_doubles(body, op.operands.back().name());
  if (kernel.schedule.stream)
    body = stream_stores(body, bridge, target.register_bytes(),
                         kernel.op->kind == OpKind::row_summing ? op.operands.back().name() : "");
  return kernel_function(kernel.symbol, bind_arguments(lowered, kernel_function_arguments()));
}

}  // namespace

void compile_cpu_module(const std::vector<KernelSpec> &kernels, const CpuTarget &target,
                        const std::string &stem) {
  Bridge bridge;
  std::vector<LoweredFunc> functions;
  functions.reserve(kernels.size());
  std::string listing;
  for (const KernelSpec &kernel : kernels) {
    functions.push_back(lower(kernel, target, bridge));
    listing += kernel.symbol + (kernel.is_tuned ? " tuned " : " untuned ") +
               std::to_string(kernel.tile()) + " " + kernel.schedule.text() + "\n";
  }
  write_text(stem + ".schedules", listing);
  write_llvm_module(functions, target.halide, bridge.definitions(), stem);
}

}  // namespace sluice
