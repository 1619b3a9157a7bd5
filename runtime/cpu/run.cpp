#include "runtime/cpu/run.h"

#include <algorithm>

#include "runtime/cpu/staging.h"
#include "runtime/reshape.h"

namespace sluice {
namespace {

constexpr int kStagingBytes = 16 << 10;  // half of the smallest first-level cache

// Leaves as few dimensions as it can, without changing the order in which a sum gets its terms.
void simplify(const CpuOp &op, Call &call) {
  if (call.cols == 1 && !op.keeps_rows_of(call)) transpose(call, call.operand_count);
  bool continues = call.rows > 1;
  for (int i = 0; i < call.operand_count && continues; ++i) continues = rows_continue(call, i);
  if (continues) call.cols *= std::exchange(call.rows, 1);
  if (call.rows == 1 && call.batches > 1) batches_to_rows(call);
  for (int i = 0; i < call.operand_count && call.cols == 1; ++i) call.operands[i].col_stride = 1;
}

// The rows from `begin` to `end`, counted through all the batches.
void run_rows(const CpuOp &op, const Call &call, int64_t begin, int64_t end, Role role) {
  while (begin < end) {
    const int64_t row = begin % call.rows;
    const int64_t rows = std::min(call.rows - row, end - begin);
    Call part = call.part({row, rows, 0, call.cols}, begin / call.rows,
                          rows == call.rows ? (end - begin) / call.rows : 1);
    begin += part.batches * part.rows;
    run_here(op, part, role, kStagingBytes);
  }
}

}  // namespace

void run_here(const CpuOp &op, Call &call, Role role, int stack_bytes) {
  simplify(op, call);
  const Plan plan = plan_for(op, call);
  if (plan.staged != 0) {
    run_staged(op, call, plan, role, stack_bytes);
  } else {
    run_tiles(op, plan.layout, call, role);
    for (int64_t batch = 1; batch < call.batches; ++batch) {
      call.operands = call.operands_at(0, 0, 1);
      run_tiles(op, plan.layout, call, role);
    }
  }
  if (op.variants[plan.layout][role].streams) finish_streaming();
}

void run_on_cpu(const CpuOp &op, Call &call, const CpuSettings &settings, Role role) {
  const int64_t rows = call.batches * call.rows;
  const int64_t tasks = std::min<int64_t>(settings.threads, call.elements() / kTaskElements);
  if (tasks <= 1) return run_here(op, call, role, kStagingBytes);

  // By rows where they divide nearly evenly, and otherwise by columns, in whole tiles.
  const bool by_rows = rows % tasks == 0 || rows >= 8 * tasks;
  const int64_t share = by_rows ? divide_up(rows, tasks) : divide_up(call.cols, tasks * 256) * 256;
  const int64_t total = by_rows ? rows : call.cols;
  settings.for_each(divide_up(total, share), [&](int64_t task) {
    const int64_t begin = task * share;
    const int64_t end = std::min(begin + share, total);
    if (by_rows) return run_rows(op, call, begin, end, role);
    Call part = call.part({0, call.rows, begin, end - begin});
    run_here(op, part, role, kStagingBytes);
  });
}

}  // namespace sluice
