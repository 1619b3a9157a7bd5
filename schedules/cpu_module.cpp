#include "schedules/cpu_module.h"

#include "schedules/lowering/accesses.h"
#include "schedules/lowering/entry_point.h"
#include "schedules/lowering/range_branches.h"
#include "schedules/lowering/row_maximum.h"
#include "schedules/pipeline.h"

namespace sluice {
namespace {

using namespace Halide;

using namespace Halide::Internal;

void schedule_loops(OpPipeline &op, const KernelSpec &kernel) {
  const Var lane("lane");
  const Var copy("copy");
  // Never ShiftInwards, Halide's default: in place it would apply the function twice.
  const auto tail = kernel.masked ? TailStrategy::GuardWithIf : TailStrategy::RoundUp;
  op.output.split(op.col, op.col, lane, kernel.schedule.vector, tail).vectorize(lane);
  if (kernel.schedule.unroll > 1)
    op.output.split(op.col, op.col, copy, kernel.schedule.unroll, tail);
  op.output.never_partition_all();

  if (op.traits.reduces_rows) op.operands.back().set_stride_constraint(0, {});
  // Left unknown for now, or Halide would lower the strided loads itself, a whole tile at a time.
  if (kernel.layout == kDense) return;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    if (op.traits.special_strides.at(i) != 1) op.operands[i].set_stride_constraint(0, {});
  }
}

// Replaces the outermost loops whose names end so.
Stmt rewrite_loops(const Stmt &body, const std::string &suffix,
                   const std::function<Stmt(const For &)> &rewrite) {
  struct Search : IRMutator {
    std::string suffix;
    std::function<Stmt(const For &)> rewrite;
    using IRMutator::visit;
    Stmt visit(const For *loop) override {
      return loop->name.ends_with(suffix) ? rewrite(*loop) : IRMutator::visit(loop);
    }
  } search;
  search.suffix = suffix;
  search.rewrite = rewrite;
  return search.mutate(body);
}

// Halide's own unrolling would come first, and merge the copies into one tile.
Stmt unrolled(const For &loop) {
  std::vector<Stmt> copies;
  for (int i = 0; i < as_const_int(loop.extent).value_or(0); ++i)
    copies.push_back(LetStmt::make(loop.name, i, loop.body));
  return Block::make(copies);
}

Stmt shape_tiles(const Stmt &body, const OpPipeline &op, const KernelSpec &kernel,
                 const CpuTarget &target, Bridge &bridge) {
  if (op.traits.reduces_rows) {
    const auto across_lanes = [](const Expr &maxima) {
      return VectorReduce::make(VectorReduce::Max, maxima, 1);
    };
    return rewrite_loops(body, ".col", [&](const For &loop) {
      return in_two_passes(&loop, kernel.schedule.vector, across_lanes, const_true());
    });
  }
  const Stmt tiled = Tile::rewrite_each(body, [&](Tile tile) {
    for (size_t i = 0; kernel.layout == kSpecial && i < op.operands.size(); ++i) {
      const Expr stride = Variable::make(Int(32), op.operands[i].name() + ".stride.0");
      tile = tile.replace(stride, op.traits.special_strides.at(i));
    }
    return Block::make(prefetch_loads(tile, bridge, kernel.schedule.prefetch),
                       branch_on_range(tile, {true, target.guarded_lanes}));
  });
  return rewrite_loops(tiled, ".copy", unrolled);
}

LoweredFunc lower(const KernelSpec &kernel, const CpuTarget &target, Bridge &bridge) {
  const bool is_extended = kernel.is_alternative() && kernel.element == Element::byte;
  OpPipeline op(kernel.op, kernel.element, target.halide, kernel.is_alternative() && !is_extended);
  schedule_loops(op, kernel);
  LoweredFunc lowered = op.lower();
  Stmt &body = lowered.body;
  body = shape_tiles(body, op, kernel, target, bridge);

  std::vector<Selector> selectors = target.selectors(kernel.element);
  if (is_extended) selectors.insert(selectors.begin(), target.lookup_extension.selector);
  selectors.insert(selectors.end(), {select_range_test(target.register_bytes()), select_portable});
  body = select_instructions(body, bridge, selectors);
  body = densify_accesses(body, target.register_bytes());
  if (op.traits.sums_last_output) body = add_to_doubles(body, op.operands.back().name());
  if (kernel.schedule.stream) body = stream_stores(body, bridge, target.register_bytes());
  return kernel_function(kernel.symbol, bind_arguments(lowered, kernel_function_arguments()));
}

}  // namespace

void compile_cpu_module(const std::vector<KernelSpec> &kernels, const CpuTarget &target,
                        const std::string &stem) {
  Bridge bridge;
  std::vector<LoweredFunc> functions;
  std::set<std::string> symbols;
  for (const KernelSpec &kernel : kernels) {
    if (symbols.insert(kernel.symbol).second) functions.push_back(lower(kernel, target, bridge));
  }
  write_llvm_module(functions, target.halide, bridge.definitions(), stem);
}

}  // namespace sluice
