#include "runtime/beta.h"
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
  lengthen_rows(call, call.inputs, call.operand_count);
  return executor.run(ops::learnable_swish, call);
}
