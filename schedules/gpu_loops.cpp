#include "schedules/gpu_loops.h"

namespace sluice {
namespace {

using Halide::Func;
using Halide::MemoryType;
using Halide::TailStrategy;
using Halide::Var;

Var thread_loop() { return Var("thread"); }

}  // namespace

void schedule_threads(OpPipeline &op, const ThreadSchedule &threads, bool has_tail) {
  const Var inner("inner");
  const Var lane("lane");
  const Var neighbour("neighbour");
  op.output
      .split(op.col, op.col, inner, threads.elements * threads.spacing,
             has_tail ? TailStrategy::GuardWithIf : TailStrategy::RoundUp)
      .split(inner, lane, neighbour, threads.spacing, TailStrategy::RoundUp)
      .reorder(lane, neighbour, op.col)
      .fuse(neighbour, op.col, thread_loop())
      .vectorize(lane)
      .never_partition_all();
  if (op.has_stage("weight"))
    op.stage("weight").compute_at(op.output, op.row).store_in(MemoryType::Register);
}

void schedule_group_threads(OpPipeline &op, const ThreadSchedule &threads, bool holds_values) {
  const int vector = threads.elements;
  schedule_threads(op, {std::max(vector / op.codes_in_byte(), 1), threads.spacing}, false);
  Func value = op.stage("value");
  Func largest = op.stage("largest");
  for (Func func : {largest, op.stage("group_scale"), op.stage("factor")})
    func.compute_at(op.output, op.row).store_in(MemoryType::Register);
  if (vector == 1) return;

  op.operands[0].set_extent_constraint(0, op.width() / vector * vector);
  const Halide::RVar outer("outer");
  const Halide::RVar inner("inner");
  largest.update().split(largest.rvars().at(0), outer, inner, vector).atomic().vectorize(inner);
  if (holds_values) {
    value.compute_at(op.output, op.row).vectorize(op.col, vector, TailStrategy::RoundUp);
    return;
  }
  Func for_scale = value.clone_in(largest);
  for_scale.compute_at(largest, outer);
  value.compute_at(op.output, thread_loop());
  for (Func func : {value, for_scale})
    func.store_in(MemoryType::Register).bound_extent(op.col, vector).vectorize(op.col);
}

}  // namespace sluice
