#include "schedules/cpu_loops.h"

#include <set>

namespace sluice {
namespace {

using Halide::Func;
using Halide::TailStrategy;
using Halide::Var;

// Splits the columns of one Func, from `tile` down to a vector, with a loop at each size that a
// stage is computed in.
void split_columns(Func func, const std::string &name, const Loops &loops,
                   const std::vector<Stage> &stages, TailStrategy tail) {
  std::set<int, std::greater<>> steps{loops.tile, loops.vector * loops.unroll, loops.vector};
  for (const Stage &stage : stages) {
    if (stage.consumer == name) steps.insert(stage.loops.tile);
  }
  Var rest = func.args().at(0);
  for (const int step : steps) {
    const Var inner;
    func.split(rest, loop_by(step), inner, step, tail);
    if (step < loops.vector * loops.unroll) func.unroll(loop_by(step));
    rest = inner;
  }
  func.vectorize(rest).never_partition_all();
}

}  // namespace

Var loop_by(int elements) { return Var("by_" + std::to_string(elements)); }

void schedule_elementwise(OpPipeline &op, const Schedule &schedule, bool masks) {
  // Never ShiftInwards, Halide's default: in place it would apply the function twice.
  split_columns(op.output, "", schedule.loops(), schedule.stages,
                masks ? TailStrategy::GuardWithIf : TailStrategy::RoundUp);
  // Two short chains of dependent instructions can keep a CPU busier than one long one.
  for (const Stage &stage : schedule.stages) {
    const Func consumer = stage.consumer.empty() ? op.output : op.stage(stage.consumer);
    for (Func func : op.stages_named(stage.name)) {
      func.compute_at(consumer, loop_by(stage.loops.tile)).store_in(Halide::MemoryType::Stack);
      split_columns(func, stage.name, stage.loops, schedule.stages, TailStrategy::RoundUp);
    }
  }
}

void schedule_groups(OpPipeline &op, int register_lanes) {
  constexpr int kRowsTogether = 16;  // so that short rows overlap their long reductions
  const Var rows("rows");
  const Var lane("lane");
  const Halide::RVar outer("outer");
  const Halide::RVar inner("inner");
  const Halide::Expr width = op.output.output_buffers()[0].dim(0).extent();
  op.operands[0].set_extent_constraint(0, width);

  op.output.split(op.row, rows, op.row, kRowsTogether, TailStrategy::GuardWithIf)
      .never_partition_all();
  // Four registers pack into one of bytes. A group of known width needs no loop.
  for (const int group : {32, 64, 128}) {
    op.output.specialize(width == group)
        .vectorize(op.col, std::min(4 * register_lanes, group))
        .unroll(op.col);
  }
  op.output.specialize(width % (4 * register_lanes) == 0)
      .vectorize(op.col, 4 * register_lanes, TailStrategy::RoundUp);
  op.output.vectorize(op.col, std::min(4 * register_lanes, kSmallestGroup), TailStrategy::RoundUp);

  Func scale = op.stage("scale");
  Func largest = op.stage("largest");
  // Each lane keeps a maximum of its own. Those fold into one register for each row, and then the
  // rows are reduced together.
  const std::vector<Halide::RVar> member = largest.rvars();
  Func by_lane = largest.update().rfactor(member[0], lane);
  Func folded =
      largest.update().split(member[0], outer, inner, register_lanes).rfactor(inner, lane);
  for (Func func : {scale, largest, folded}) {
    func.compute_at(op.output, rows)
        .bound_storage(op.row, kRowsTogether)
        .store_in(Halide::MemoryType::Stack)
        .never_partition_all();
  }
  by_lane.compute_at(folded, op.row)
      .store_in(Halide::MemoryType::Register)
      .vectorize(lane)
      .update()
      .reorder(lane, member[1])
      .vectorize(lane)
      .never_partition_all();
  for (const int group : {64, 128})
    by_lane.update().specialize(width == group).unroll(member[1], group / kSmallestGroup);
  folded.reorder_storage(lane, op.row)
      .vectorize(lane)
      .update()
      .reorder(lane, outer, op.row)
      .vectorize(lane)
      .unroll(outer);
  largest.vectorize(op.row, kRowsTogether, TailStrategy::GuardWithIf);
  largest.update().atomic().vectorize(inner).vectorize(op.row, kRowsTogether,
                                                       TailStrategy::GuardWithIf);
  scale.vectorize(op.row, kRowsTogether, TailStrategy::GuardWithIf);
}

}  // namespace sluice
