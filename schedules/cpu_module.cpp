#include "schedules/cpu_module.h"

#include "schedules/lowering/accesses.h"
#include "schedules/lowering/entry_point.h"
#include "schedules/lowering/range_branches.h"
#include "schedules/pipeline.h"

namespace sluice {
namespace {

using namespace Halide;

void schedule_loops(OpPipeline &op, const KernelSpec &kernel) {
  const int tile = kernel.loops.tile;
  const Var lane("lane");
  // Never ShiftInwards, Halide's default: in place it would apply the function twice.
  const auto tail = kernel.masked ? TailStrategy::GuardWithIf : TailStrategy::RoundUp;
  op.output.split(op.col, op.col, lane, tile, tail).vectorize(lane).never_partition_all();

  // Left unknown for now, or Halide would lower the strided loads itself, a whole tile at a time.
  if (kernel.layout == kDense) return;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    if (op.traits.special_strides.at(i) != 1) op.operands[i].set_stride_constraint(0, {});
  }
}

Internal::LoweredFunc lower(OpPipeline &op, const KernelSpec &kernel, const CpuTarget &target,
                            Bridge &bridge) {
  Internal::LoweredFunc lowered = op.lower();
  Internal::Stmt &body = lowered.body;
  body = Tile::rewrite_each(body, [&](Tile tile) {
    for (size_t i = 0; kernel.layout == kSpecial && i < op.operands.size(); ++i) {
      const Expr stride = Internal::Variable::make(Int(32), op.operands[i].name() + ".stride.0");
      tile = tile.replace(stride, op.traits.special_strides.at(i));
    }
    return Internal::Block::make(prefetch_loads(tile, bridge, kernel.loops.prefetch_bytes),
                                 branch_on_range(tile, {true, target.guarded_lanes}));
  });
  std::vector<Selector> selectors = target.selectors(kernel.element);
  selectors.insert(selectors.end(), {select_range_test(target.register_bytes()), select_portable});
  body = select_instructions(body, bridge, selectors);
  body = densify_accesses(body, target.register_bytes());
  if (op.traits.sums_last_output) body = add_to_doubles(body, op.operands.back().name());
  if (kernel.role == kStreaming) body = stream_stores(body, bridge, target.register_bytes());
  return kernel_function(kernel.symbol, bind_arguments(lowered, kernel_function_arguments()));
}

}  // namespace

void compile_cpu_module(const std::vector<KernelSpec> &kernels, const CpuTarget &target,
                        const std::string &stem) {
  Bridge bridge;
  std::vector<Internal::LoweredFunc> functions;
  for (const KernelSpec &kernel : kernels) {
    OpPipeline op(kernel.op, kernel.element, target.halide, kernel.fast);
    schedule_loops(op, kernel);
    functions.push_back(lower(op, kernel, target, bridge));
  }
  write_llvm_module(functions, target.halide, bridge.definitions(), stem);
}

}  // namespace sluice
