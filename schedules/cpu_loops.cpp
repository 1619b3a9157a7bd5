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

constexpr int kRowsTogether = 16;  // so that short rows overlap their long reductions

// Takes the rows of an output kRowsTogether at a time. Doing a row twice is harmless here, and
// spares the vectors across rows their masks.
std::array<Halide::Stage, 2> in_bands(Func output, const OpPipeline &op, const Var &band) {
  const Halide::Expr height = output.output_buffer().dim(1).extent();
  output.specialize(height >= kRowsTogether)
      .split(op.row, band, op.row, kRowsTogether, TailStrategy::ShiftInwards);
  output.split(op.row, band, op.row, kRowsTogether, TailStrategy::GuardWithIf);
  return {output.specialize(height >= kRowsTogether).never_partition_all(),
          Halide::Stage(output).never_partition_all()};
}

void for_each_band(Func func, const Func &output, const OpPipeline &op, const Var &band) {
  func.compute_at(output, band)
      .bound_storage(op.row, kRowsTogether)
      .store_in(Halide::MemoryType::Stack)
      .never_partition_all();
}

// Each lane keeps a maximum of its own. Those fold into one register for each row, and then the
// rows are reduced together.
void schedule_scales(OpPipeline &op, int register_lanes) {
  const Var band("band");
  const Var lane("lane");
  const Halide::RVar outer("outer");
  const Halide::RVar inner("inner");
  Func scales = op.stage("scales");
  for (Halide::Stage stage : in_bands(scales, op, band)) stage.vectorize(op.row);

  Func largest = op.stage("largest");
  const std::vector<Halide::RVar> member = largest.rvars();
  Func by_lane = largest.update().rfactor(member[0], lane);
  Func folded =
      largest.update().split(member[0], outer, inner, register_lanes).rfactor(inner, lane);
  for (const Func &func : {largest, folded}) for_each_band(func, scales, op, band);
  by_lane.compute_at(folded, op.row)
      .store_in(Halide::MemoryType::Register)
      .vectorize(lane)
      .update()
      .reorder(lane, member[1])
      .vectorize(lane)
      .never_partition_all();
  if (!op.has_input("scale")) {
    for (const int group : {32, 64, 128})
      by_lane.update().specialize(op.width() == group).unroll(member[1], group / kGroupStep);
  }
  folded.reorder_storage(lane, op.row)
      .vectorize(lane)
      .update()
      .reorder(lane, outer, op.row)
      .vectorize(lane)
      .unroll(outer);
  largest.vectorize(op.row, kRowsTogether, TailStrategy::GuardWithIf);
  largest.update().atomic().vectorize(inner).vectorize(op.row, kRowsTogether,
                                                       TailStrategy::GuardWithIf);
}

// Four registers pack into one of bytes, so a vector takes as many short rows as fill them.
void schedule_codes(OpPipeline &op, int register_lanes) {
  const int values = 4 * register_lanes;
  const int in_byte = op.codes_in_byte();
  const Var band("band");
  const Var rows("rows");
  Func factor = op.stage("factor");
  for_each_band(factor, op.output, op, band);
  factor.vectorize(op.row, kRowsTogether, TailStrategy::GuardWithIf);

  const auto [many, few] = in_bands(op.output, op, band);
  const auto for_group = [&](Halide::Stage stage, int group, int together) {
    stage.vectorize(op.col, std::min(values, group) / in_byte).unroll(op.col);
    if (together > 1) stage.split(op.row, rows, op.row, together).vectorize(op.row);
  };
  for (auto [stage, is_many] : {std::pair(many, true), std::pair(few, false)}) {
    if (op.has_input("scale")) {
      for_group(stage, kNvfp4Group, is_many ? values / kNvfp4Group : 1);
      continue;
    }
    if (is_many) {
      for (const int group : {32, 64, 128})
        for_group(stage.specialize(op.width() == group), group, values / group);
    }
    stage.specialize(op.width() % values == 0)
        .vectorize(op.col, values / in_byte, TailStrategy::RoundUp);
    stage.vectorize(op.col, std::min(values, kGroupStep) / in_byte, TailStrategy::RoundUp);
  }
}

}  // namespace

Var loop_by(int elements) { return Var("by_" + std::to_string(elements)); }

void schedule_elementwise(OpPipeline &op, const Schedule &schedule, bool masks) {
  // Never ShiftInwards, Halide's default: in place it would apply the function twice.
  split_columns(op.output, "", schedule.loops(), schedule.stages,
                masks ? TailStrategy::GuardWithIf : TailStrategy::RoundUp);
  if (op.has_stage("weight"))
    op.stage("weight").compute_at(op.output, op.row).store_in(Halide::MemoryType::Register);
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
  schedule_scales(op, register_lanes);
  schedule_codes(op, register_lanes);
}

}  // namespace sluice
