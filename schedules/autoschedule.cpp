#include "schedules/autoschedule.h"

#include <bit>

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

void estimate(OpPipeline &op, int elements) {
  op.output.set_estimates({{0, elements}, {0, 1}});
  for (Parameter &operand : op.operands) {
    for (const int dimension : {0, 1}) {
      operand.set_min_constraint_estimate(dimension, 0);
      operand.set_extent_constraint_estimate(dimension, dimension == 0 ? elements : 1);
    }
  }
}

// The iterations of each loop at the estimated size.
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

}  // namespace

// Their ShiftInwards tails would apply the function twice in place, and their parallel loops need
// Halide's runtime. So the loops that they chose are measured here, to be made again with the tails
// and threads that every kernel has.
Autoscheduled autoschedule(OpPipeline &op, const AutoschedulerParams &autoscheduler, int elements) {
  estimate(op, elements);
  const std::string source =
      op.pipeline.apply_autoscheduler(op.target, autoscheduler).schedule_source;
  const StageSchedule &stage = op.output.function().definition().schedule();
  const std::map<std::string, int64_t> extents = loop_extents(op, stage, elements);

  const bool on_gpu = op.target.has_gpu_feature();
  Schedule schedule{.vector = 1, .block = on_gpu ? 1 : 0};
  for (const Dim &loop : stage.dims()) {
    if (!extents.contains(loop.var)) continue;
    const auto extent =
        static_cast<int>(std::bit_ceil(static_cast<uint64_t>(extents.at(loop.var))));
    if (loop.for_type == ForType::GPUThread) {
      schedule.block *= extent;
    } else if (loop.for_type == ForType::Vectorized ||
               (on_gpu && loop.for_type != ForType::GPUBlock)) {
      schedule.vector *= extent;
    } else if (loop.for_type == ForType::Unrolled) {
      schedule.unroll *= extent;
    }
  }
  return {schedule, source};
}

}  // namespace sluice
