#include "runtime/beta.h"
#include "runtime/cpu/cycles.h"
#include "runtime/dispatch.h"

sluice_status sluice_learnable_swish(const sluice_context *context, sluice_input x,
                                     sluice_input beta, sluice_output y) {
  using namespace sluice;
  Executor executor(context);
  Call call;
  const sluice_status status =
      executor.accept<1>(Views<2, 1>{{&x, &beta}, {&y}}, call, [&](size_t i, const auto &view) {
        return i == kBeta ? expect_beta(beta, x) : expect_like(view, x);
      });
  if (status != SLUICE_OK || call.rows == 0) return status;
  split_into_batches(call, beta);
  const auto run = [&](Call &part) {
    lengthen_rows(part, part.inputs, part.operand_count);
    return executor.run(ops::learnable_swish, part);
  };
  if (executor.settings.device != nullptr || call.batches == 1) return run(call);
  const Cycles cycles(call, call.rows * periods_in_cycle(call.rows, call.cols));
  cycles.for_each(0, cycles.count(), run);
  return SLUICE_OK;
}
