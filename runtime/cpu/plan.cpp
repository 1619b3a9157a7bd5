#include "runtime/cpu/plan.h"

#include "runtime/cpu/tiles.h"
#include "runtime/reshape.h"

namespace sluice {
namespace {

// Rows of fewer columns are joined, if that takes no more than copies of a broadcast.
constexpr int64_t kShortWhenBroadcast = 512;
// Fewer rows do not repay preparing the copies.
constexpr int64_t kManyRows = 8;
// From this width, a transposed operand is taken in strips of columns.
constexpr int64_t kWideWhenTransposed = 128;

// Whether copies of every element cost less than the ends of the rows do.
bool repays_copies(const CpuOp &op, const CpuKernel &edge, const Call &call) {
  if (overlapping_tile(op, edge, call) > 0) return false;
  // Masks cost narrow elements more, and copies less.
  return call.cols < (edge.tile == 1 && call.sizes[0] == 4 ? 24 : 128);
}

Plan plan_with(const CpuOp &op, const Call &call, bool joins_rows) {
  const auto has_stride = [&](int i, int64_t stride) {
    return call.operands[i].col_stride == stride && (!joins_rows || rows_continue(call, i));
  };
  const auto takes = [&](Layout layout) {
    const auto &strides = op.op.col_strides[layout];
    // Copies are dense, so they can stand only where the kernels expect that too.
    for (int i = 0; i < call.operand_count; ++i) {
      if (strides[i] != 1 && !has_stride(i, strides[i])) return false;
    }
    // The kernels for two outputs of stride 2 store them as one.
    return strides[call.inputs] != 2 || are_paired(call, call.inputs, call.inputs + 1);
  };
  Plan plan{.layout = op.op.layout_count - 1, .joins_rows = joins_rows};
  while (plan.layout != kDense && !takes(plan.layout)) --plan.layout;
  for (int i = 0; i < call.operand_count; ++i) {
    if (has_stride(i, op.op.col_strides[plan.layout][i])) continue;
    plan.staged |= 1U << i;
    const Operand &operand = call.operands[i];
    plan.transposes |= 0 < operand.row_stride && operand.row_stride < operand.col_stride;
  }
  return plan;
}

}  // namespace

Plan plan_for(const CpuOp &op, const Call &call) {
  const Plan apart = plan_with(op, call, /*joins_rows=*/false);
  if (call.rows == 1 || (apart.staged == 0 && call.batches * call.rows < kManyRows)) return apart;
  if (op.keeps_rows_of(call)) return apart;
  if (apart.transposes && call.cols >= kWideWhenTransposed) return apart;

  const Plan joined = plan_with(op, call, /*joins_rows=*/true);
  if (op.op.kind == OpKind::summing && joined.stages(call.operand_count - 1)) return apart;
  if (joined.staged == apart.staged) return joined;
  if ((call.cols & (op.variants[apart.layout][kSmall].tile - 1)) == 0) return apart;
  for (int i = 0; i < call.operand_count; ++i) {
    if (!joined.stages(i) || apart.stages(i)) continue;
    const bool is_broadcast = call.operands[i].row_stride == 0 || call.operands[i].col_stride == 0;
    const bool repays = is_broadcast ? call.cols < kShortWhenBroadcast
                                     : repays_copies(op, op.variants[apart.layout][kEdge], call);
    if (!repays) return apart;
  }
  return joined;
}

}  // namespace sluice
