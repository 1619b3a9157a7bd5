#include "runtime/context.h"

#include <cstdlib>
#include <new>

#include "runtime/device/device.h"

sluice_status sluice_context_create(sluice_context **context) {
  if (context == nullptr) return SLUICE_ERROR_NULL_POINTER;
  // Not operator new, which would need libstdc++.
  void *memory = std::malloc(sizeof(sluice_context));
  *context = memory == nullptr ? nullptr : new (memory) sluice_context;
  return memory == nullptr ? SLUICE_ERROR_OUT_OF_MEMORY : SLUICE_OK;
}

void sluice_context_destroy(sluice_context *context) {
  if (context != nullptr && context->device != nullptr) {
    context->device->release();
    std::free(context->device);
  }
  std::free(context);
}

sluice_status sluice_context_set_target(sluice_context *context, const char *name) {
  if (context == nullptr) return SLUICE_ERROR_NULL_POINTER;
  if (context->device != nullptr) return SLUICE_ERROR_WRONG_BACKEND;
  const auto target = name == nullptr ? sluice::TargetChoice() : sluice::find_target(name);
  if (target.status() == SLUICE_OK) context->forced_target = target;
  return target.status();
}

sluice_status sluice_context_set_streaming_threshold(sluice_context *context, size_t bytes) {
  if (context == nullptr) return SLUICE_ERROR_NULL_POINTER;
  if (context->device != nullptr) return SLUICE_ERROR_WRONG_BACKEND;
  context->cpu.streaming_threshold = bytes;
  return SLUICE_OK;
}

sluice_status sluice_context_set_precision(sluice_context *context, sluice_precision precision) {
  if (context == nullptr) return SLUICE_ERROR_NULL_POINTER;
  context->fast = precision == SLUICE_PRECISION_FAST;
  return SLUICE_OK;
}

sluice_status sluice_context_set_parallel_for(sluice_context *context, int threads,
                                              sluice_parallel_for *parallel_for, void *pool) {
  if (context == nullptr || (parallel_for == nullptr && threads > 1))
    return SLUICE_ERROR_NULL_POINTER;
  if (context->device != nullptr) return SLUICE_ERROR_WRONG_BACKEND;
  if (threads < 1 || threads > SLUICE_MAX_THREADS) return SLUICE_ERROR_THREAD_COUNT;
  context->cpu.threads = threads;
  context->cpu.parallel_for = parallel_for;
  context->cpu.pool = pool;
  return SLUICE_OK;
}

sluice_status sluice_context_prepare(const sluice_context *context) {
  sluice_status status = SLUICE_OK;
  if (context == nullptr || context->device == nullptr) return status;
  for (size_t op = 0; op < sluice::kMaxDeviceOps && status == SLUICE_OK; ++op)
    status = context->device->prepare(op);
  return status;
}

int sluice_context_driver_error(const sluice_context *context) {
  return context == nullptr || context->device == nullptr ? 0 : context->device->last_error();
}

sluice_status sluice_context_target(const sluice_context *context, const char **name) {
  if (name == nullptr) return SLUICE_ERROR_NULL_POINTER;
  if (context != nullptr && context->device != nullptr) {
    *name = context->device->name();
    return SLUICE_OK;
  }
  const auto target = (context == nullptr ? sluice::kDefaultContext : *context).cpu_target();
  *name = target.status() == SLUICE_OK ? sluice::kCpuTargets[target.index()].name : nullptr;
  return target.status();
}

sluice_status sluice_context_tuning(const sluice_context *context, const char **name) {
  if (name == nullptr) return SLUICE_ERROR_NULL_POINTER;
  *name = nullptr;
  if (context != nullptr && context->device != nullptr) return SLUICE_ERROR_WRONG_BACKEND;
  const auto target = (context == nullptr ? sluice::kDefaultContext : *context).cpu_target();
  if (target.status() == SLUICE_OK) *name = sluice::kCpuTargets[target.index()].tuning;
  return target.status();
}
