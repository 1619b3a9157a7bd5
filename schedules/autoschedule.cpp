#include "schedules/autoschedule.h"

#include <bit>
#include <ranges>

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// The range branch is not theirs to place. This many elements repay its test.
constexpr int kRangeTile = 128;

void estimate(OpPipeline &op, int elements) {
  op.output.set_estimates({{0, elements}, {0, 1}});
  for (Parameter &operand : op.operands) {
    for (const int dimension : {0, 1}) {
      operand.set_min_constraint_estimate(dimension, 0);
      operand.set_extent_constraint_estimate(dimension, dimension == 0 ? elements : 1);
    }
  }
}

// The iterations of each loop of a Func, over `elements` columns of one row.
std::map<std::string, int64_t> loop_extents(const OpPipeline &op, const StageSchedule &stage,
                                            int elements) {
  std::map<std::string, int64_t> extents{{op.col.name(), elements}, {op.row.name(), 1}};
  for (const Split &split : stage.splits()) {
    if (split.split_type == Split::FuseVars) {
      extents[split.old_var] = extents.at(split.inner) * extents.at(split.outer);
      continue;
    }
    const int64_t whole = extents.at(split.old_var);
    const int64_t factor =
        split.split_type == Split::SplitVar ? as_const_int(simplify(split.factor)).value_or(1) : 1;
    extents[split.inner] = std::min(factor, whole);
    extents[split.outer] = (whole + factor - 1) / factor;
  }
  return extents;
}

struct Nest {
  Loops loops{1, 1, 1};
  int threads = 1;
  std::map<std::string, int> steps;  // the elements in one iteration of each loop
};

// Sizes are rounded up to powers of two.
Nest nest_of(const OpPipeline &op, const Func &func, int elements) {
  const StageSchedule &stage = func.function().definition().schedule();
  const std::map<std::string, int64_t> extents = loop_extents(op, stage, elements);
  const bool on_gpu = op.target.has_gpu_feature();
  Nest nest;
  for (const Dim &loop : stage.dims()) {
    nest.steps[loop.var] = nest.loops.tile;
    if (!extents.contains(loop.var)) continue;
    const auto extent =
        static_cast<int>(std::bit_ceil(static_cast<uint64_t>(extents.at(loop.var))));
    nest.loops.tile = std::min(nest.loops.tile * extent, kLargestTile);
    if (loop.for_type == ForType::GPUThread) {
      nest.threads *= extent;
    } else if (loop.for_type == ForType::Vectorized ||
               (on_gpu && loop.for_type != ForType::GPUBlock)) {
      nest.loops.vector = std::min(nest.loops.vector * extent, kLargestTile);
    } else if (loop.for_type == ForType::Unrolled) {
      nest.loops.unroll = std::min(nest.loops.unroll * extent, kLargestTile / nest.loops.vector);
    }
  }
  return nest;
}

// The stages that are not inline. One that is computed for a whole row gets the largest tile.
std::vector<Stage> stages_of(const OpPipeline &op, const Nest &output, int elements) {
  std::map<std::string, Nest> nests{{op.output.name(), output}};
  std::vector<Stage> stages;
  for (const Func &func : std::views::reverse(op.stages)) {
    LoopLevel level = func.function().schedule().compute_level();
    if (level.lock().is_inlined()) continue;
    const bool is_nested = !level.is_root() && nests.contains(level.func());
    const auto step = [&] {
      const auto &steps = nests.at(level.func()).steps;
      const auto is_level = [&](const auto &loop) {
        return ends_with("." + loop.first, "." + level.var().name());
      };
      return std::ranges::find_if(steps, is_level)->second;
    };
    const Nest nest = nests[func.name()] = nest_of(op, func, is_nested ? step() : elements);
    const bool in_stage = is_nested && level.func() != op.output.name();
    stages.push_back(
        {plain_name(func.name()), nest.loops, in_stage ? plain_name(level.func()) : ""});
  }
  std::ranges::sort(stages, {}, &Stage::name);
  const auto repeated = std::ranges::unique(stages, {}, &Stage::name);
  stages.erase(repeated.begin(), repeated.end());
  return stages;
}

// A stage that is computed for one vector of its consumer at a time stays in registers, as it would
// inline. Without it, schedules that give the same code are equal.
void inline_single_vectors(Schedule &schedule) {
  std::vector<Stage> &stages = schedule.stages;
  const auto is_single = [&](const Stage &stage) {
    const auto consumer = std::ranges::find(stages, stage.consumer, &Stage::name);
    return stage.loops.tile <=
           (consumer == stages.end() ? schedule.vector : consumer->loops.vector);
  };
  for (auto stage = stages.begin();
       (stage = std::ranges::find_if(stages, is_single)) != stages.end();) {
    for (Stage &other : stages) {
      if (other.consumer == stage->name) other.consumer = stage->consumer;
    }
    stages.erase(stage);
  }
}

}  // namespace

// Their ShiftInwards tails would apply the function twice in place, and their parallel loops need
// Halide's runtime. So their stages, tiles, vectors and unrolling are read here, and made again
// with the tails and threads that every kernel has.
Autoscheduled autoschedule(OpPipeline &op, const AutoschedulerParams &autoscheduler, int elements,
                           int lanes) {
  estimate(op, elements);
  const std::string source =
      op.pipeline.apply_autoscheduler(op.target, autoscheduler).schedule_source;
  const Nest output = nest_of(op, op.output, elements);
  Schedule schedule{.vector = output.loops.vector, .unroll = output.loops.unroll};
  if (op.target.has_gpu_feature()) {
    schedule.block = output.threads;
  } else {
    schedule.stages = stages_of(op, output, elements);
    schedule = schedule.widened_to(lanes);
    inline_single_vectors(schedule);
    if (schedule.loops().tile < kRangeTile) schedule.tile = kRangeTile;
  }
  return {schedule, source};
}

}  // namespace sluice
