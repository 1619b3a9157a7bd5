#include "schedules/cpu_module.h"

#include "schedules/lowering/accesses.h"
#include "schedules/lowering/entry_point.h"
#include "schedules/lowering/fission.h"
#include "schedules/lowering/interleaved.h"
#include "schedules/lowering/range_branches.h"
#include "schedules/lowering/row_maximum.h"
#include "schedules/lowering/statements.h"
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

// Halide's own unrolling would come first, and merge the copies into one tile.
Stmt unrolled(const For &loop) {
  std::vector<Stmt> copies;
  for (int i = 0; i < as_const_int(loop.extent).value_or(0); ++i)
    copies.push_back(LetStmt::make(loop.name, i, loop.body));
  return Block::make(copies);
}

// Finds every row's value before it uses any, so that short rows overlap their long reductions.
Stmt reduce_rows(const Stmt &body, const std::string &row_values, int lanes) {
  const auto across_lanes = [](const Expr &maxima) {
    return VectorReduce::make(VectorReduce::Max, maxima, 1);
  };
  return replace_named<For>(body, ".row", [&](const For &rows) {
    const Expr index =
        Variable::make(Int(32), rows.name) * Variable::make(Int(32), row_values + ".stride.1");
    const Stmt find = replace_named<For>(&rows, ".col", [&](const For &cols) {
      const Expr value = row_value(Tile::of(cols.body));
      return with_row_maximum(&cols, lanes, across_lanes,
                              Store::make(row_values, value, index, {}, const_true(), {}));
    });
    const Stmt use = replace_named<For>(&rows, ".col", [&](const For &cols) {
      const Stmt loop = Tile::rewrite_each(&cols, [](const Tile &tile) {
        return given_row_value(tile, Variable::make(Float(32), "row_value")).only(0).code();
      });
      return LetStmt::make(
          "row_value", Load::make(Float(32), row_values, index, {}, {}, const_true(), {}), loop);
    });
    return Block::make(find, use);
  });
}

Stmt shape_tiles(const Stmt &body, const OpPipeline &op, const KernelSpec &kernel,
                 const CpuTarget &target, Bridge &bridge) {
  const Branching branching{true, target.guarded_lanes, forget_loads(bridge)};
  const Stmt tiled = replace_named<For>(body, ".col", [&](const For &loop) {
    const bool splits = kernel.schedule.fission > 0;
    return Tile::rewrite_each(splits ? loop.body : &loop, [&](Tile tile) {
      for (size_t i = 0; kernel.layout == kSpecial && i < op.operands.size(); ++i) {
        const Expr stride = Variable::make(Int(32), op.operands[i].name() + ".stride.0");
        tile = tile.replace(stride, op.traits.special_strides.at(i));
      }
      const Stmt prefetch = prefetch_loads(tile, bridge, kernel.schedule.prefetch);
      if (splits) return with_fission(loop, tile, prefetch, kernel.schedule.fission, branching);
      return Block::make(prefetch, branch_on_range(tile, branching));
    });
  });
  return replace_named<For>(tiled, ".copy", unrolled);
}

LoweredFunc lower(const KernelSpec &kernel, const CpuTarget &target, Bridge &bridge) {
  OpPipeline op(kernel.op, kernel.element, target.halide, kernel.type_index == kFastF32);
  schedule_loops(op, kernel);
  LoweredFunc lowered = op.lower();
  Stmt &body = lowered.body;
  body = op.traits.reduces_rows
             ? reduce_rows(body, op.operands.back().name(), kernel.schedule.vector)
             : shape_tiles(body, op, kernel, target, bridge);

  if (kernel.layout == kSpecial && op.traits.interleaves()) {
    // As many as are widened together.
    const int lanes = target.register_bytes() / (kernel.element == Element::bf16 ? 2 : 4);
    body = densify_interleaved(body, bridge, lanes);
  }
  // Arm widens either half of a register directly.
  if (target.halide.arch == Target::X86)
    body = widen_f16_from_memory(body, bridge, target.register_bytes());
  std::vector<Selector> selectors = target.selectors(kernel.element);
  if (kernel.type_index == kExtendedLookup)
    selectors.insert(selectors.begin(), target.lookup_extension.selector);
  selectors.insert(selectors.end(), {select_range_test(target.register_bytes()), select_portable});
  body = select_instructions(body, bridge, selectors);
  if (op.traits.sums_last_output) body = add_to_doubles(body, op.operands.back().name());
  if (kernel.schedule.stream) body = stream_stores(body, bridge, target.register_bytes());
  return kernel_function(kernel.symbol, bind_arguments(lowered, kernel_function_arguments()));
}

}  // namespace

void compile_cpu_module(const std::vector<KernelSpec> &kernels, const CpuTarget &target,
                        const std::string &stem) {
  Bridge bridge;
  std::vector<LoweredFunc> functions;
  functions.reserve(kernels.size());
  for (const KernelSpec &kernel : kernels) functions.push_back(lower(kernel, target, bridge));
  write_llvm_module(functions, target.halide, bridge.definitions(), stem);
}

}  // namespace sluice
