#include "schedules/cpu_module.h"

#include "schedules/lowering/entry_point.h"
#include "schedules/lowering/tiles.h"
#include "schedules/pipeline.h"

namespace sluice {
namespace {

using namespace Halide;

void schedule_loops(OpPipeline &op, const KernelSpec &kernel) {
  const int tile = kernel.loops.tile;
  const Var lane("lane");
  // Never ShiftInwards, Halide's default: in place it would apply the function twice.
  const auto tail = kernel.variant == kEdge ? TailStrategy::GuardWithIf : TailStrategy::RoundUp;
  op.output.split(op.col, op.col, lane, tile, tail).vectorize(lane).never_partition_all();

  if (kernel.interleaved()) {
    op.inputs.at(0).set_stride_constraint(0, 2);
    op.inputs.at(1).set_stride_constraint(0, 2);
  }
  const int tiles_ahead = kernel.loops.prefetch_bytes / (tile * storage_type(kernel.element).bytes());
  if (tiles_ahead == 0) return;
  for (const Parameter &input : op.inputs) {
    op.output.prefetch(input, op.col, op.col, tiles_ahead, PrefetchBoundStrategy::NonFaulting);
  }
}

Internal::LoweredFunc lower(OpPipeline &op, const KernelSpec &kernel, const CpuTarget &target,
                            Bridge &bridge) {
  Internal::LoweredFunc lowered =
      op.pipeline.compile_to_module(op.arguments, kernel.symbol, op.target).functions().back();
  Internal::Stmt &body = lowered.body;
  // An edge's masked lanes hold nothing that a branch could be taken on.
  body = kernel.variant == kEdge ? always_guard_range(body)
                                 : branch_on_range(body, bridge, target.register_bytes());
  body = select_instructions(body, bridge, target.selectors(kernel.element));
  if (kernel.streaming()) body = stream_stores(body, bridge, target.register_bytes());
  return entry_point(lowered);
}

}  // namespace

void compile_cpu_module(const std::vector<KernelSpec> &kernels, const CpuTarget &target,
                        const std::string &stem) {
  Bridge bridge;
  Module module("sluice", kernel_target(target.halide));
  module.set_any_strict_float(true);
  for (const KernelSpec &kernel : kernels) {
    OpPipeline op(kernel.op, kernel.element, target.native_scaling, target.halide);
    schedule_loops(op, kernel);
    module.append(lower(op, kernel, target, bridge));
  }
  module.compile({{OutputFileType::llvm_assembly, stem + ".ll"}});
  const std::string definitions = bridge.definitions();
  Internal::write_entire_file(stem + ".bridge.ll", definitions.data(), definitions.size());
}

}  // namespace sluice
