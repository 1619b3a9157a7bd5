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

// The widths that get code of their own.
std::vector<int> group_widths(const OpPipeline &op) {
  if (op.is_nvfp4()) return {kNvfp4Group};
  // Formats with a byte for each scale are nearly always used in groups of 32.
  return op.stage("scales").type().is_float() ? std::vector{32, 64, 128} : std::vector{32};
}

// Whether there are enough rows, of this width.  They must lie end to end.
Expr fills_a_band(const OpPipeline &op, int width) {
  const Halide::OutputImageParam codes = op.output.output_buffer();
  const Halide::OutputImageParam scales = op.stage("scales").output_buffer();
  Expr holds = codes.dim(1).extent() >= kRowsTogether && scales.dim(1).extent() >= kRowsTogether;
  if (op.is_nvfp4()) return holds;
  const Halide::Parameter &values = op.operands[0];
  return holds && op.width() == width && codes.dim(1).stride() == width / op.codes_in_byte() &&
         Halide::Internal::Variable::make(Halide::Int(32), values.name() + ".stride.1", values) ==
             width;
}

// Takes the rows of an output kRowsTogether at a time, and calls `shape(stage, width)` for each
// case. Doing a row twice is harmless here, and spares the vectors across rows their masks. The
// last case, with a width of 0, is for any rows.
void in_bands(Func output, const OpPipeline &op, const Var &band, const auto &shape) {
  for (const int width : group_widths(op)) {
    Halide::Stage stage = output.specialize(fills_a_band(op, width));
    stage.split(op.row, band, op.row, kRowsTogether, TailStrategy::ShiftInwards);
    shape(stage.never_partition_all(), width);
  }
  output.split(op.row, band, op.row, kRowsTogether, TailStrategy::GuardWithIf);
  shape(Halide::Stage(output).never_partition_all(), 0);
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
  in_bands(scales, op, band, [&](Halide::Stage stage, int) { stage.vectorize(op.row); });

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
  folded.reorder_storage(lane, op.row)
      .vectorize(lane)
      .update()
      .reorder(lane, outer, op.row)
      .vectorize(lane)
      .unroll(outer);
  for (const int width : group_widths(op)) {
    const Expr is_band = fills_a_band(op, width);
    by_lane.update().specialize(is_band).unroll(member[1], std::max(width / kGroupStep, 1));
    for (Halide::Stage stage : {Halide::Stage(folded), folded.update()})
      stage.specialize(is_band).unroll(op.row);
  }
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

  in_bands(op.output, op, band, [&](Halide::Stage stage, int width) {
    if (width != 0) {
      stage.vectorize(op.col, std::min(values, width) / in_byte).unroll(op.col);
      if (values > width) stage.split(op.row, rows, op.row, values / width).vectorize(op.row);
      return;
    }
    const int step = std::min(group_widths(op).front(), values);
    if (!op.is_nvfp4()) {
      stage.specialize(op.width() % values == 0)
          .vectorize(op.col, values / in_byte, TailStrategy::RoundUp);
    }
    stage.vectorize(op.col, step / in_byte, TailStrategy::RoundUp);
  });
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
