#include "runtime/beta.h"
#include "runtime/cpu/channel_sums.h"
#include "runtime/device/channel_sums.h"
#include "runtime/dispatch.h"

namespace {

using namespace sluice;

Channels channels_of(const sluice_input &beta) { return {beta.rows * beta.cols, beta.cols > 1}; }

// The order of the sums follows the call's shape, so strides must have no say in that.
void arrange(Call &call, const sluice_input &beta) {
  call.operand_count = kDbeta + 1;
  split_into_batches(call, beta);
  if (channels_of(beta).count == 1 && call.rows > 0 && call.cols == 1) transpose(call, kDbeta);
}

}  // namespace

sluice_status sluice_learnable_swish_workspace(const sluice_context *context, sluice_input x,
                                               sluice_input beta, int64_t *floats) {
  if (floats == nullptr) return SLUICE_ERROR_NULL_POINTER;
  int64_t elements = 0;
  if ((x.rows | x.cols | beta.rows | beta.cols) < 0) return SLUICE_ERROR_NEGATIVE_SHAPE;
  if (__builtin_mul_overflow(x.rows, x.cols, &elements) || elements > INT64_MAX / 8)
    return SLUICE_ERROR_EXTENT_OVERFLOW;
  if (const sluice_status status = expect_beta(beta, x); status != SLUICE_OK) return status;
  const bool needed = context != nullptr && context->device != nullptr && elements > 0;
  *floats = needed ? workspace_floats(x.rows, x.cols, channels_of(beta)) : 0;
  return SLUICE_OK;
}

sluice_status sluice_learnable_swish_backward(const sluice_context *context, sluice_input x,
                                              sluice_input beta, sluice_input dy, sluice_output dx,
                                              sluice_output dbeta, void *workspace,
                                              int64_t workspace_floats) {
  int64_t needed = 0;
  sluice_status status = sluice_learnable_swish_workspace(context, x, beta, &needed);
  if (status != SLUICE_OK) return status;
  if (needed > 0 && (workspace == nullptr || workspace_floats < needed))
    return SLUICE_ERROR_WORKSPACE;
  const sluice_output scratch = sluice_dense_output(workspace, SLUICE_F32, 1, needed);

  Executor executor(context);
  Call call;
  status = executor.accept<1>(Views<3, 3>{{&x, &beta, &dy}, {&dx, &dbeta, &scratch}}, call,
                              [&](size_t i, const auto &view) {
                                if (i == kBeta || i == kWorkspace) return SLUICE_OK;
                                return expect_like(view, i == kDbeta ? beta : x);
                              });
  const Channels channels = channels_of(beta);
  if (status != SLUICE_OK || channels.count == 0) return status;
  arrange(call, beta);

  const Op &op = ops::learnable_swish_backward;
  if (executor.settings.device != nullptr) {
    return sum_channels_on_device(*executor.settings.device, op, call, executor.memory, channels);
  }
  sum_channels_on_cpu(executor.cpu_op(op, call), call, channels, executor.settings.cpu);
  return SLUICE_OK;
}
