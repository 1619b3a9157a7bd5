// An object of its own, so that only the programs that call this need OpenMP.
#include <pthread.h>

#include <atomic>

#include "runtime/context.h"

namespace {

// OpenMP's threads do not survive a fork, and it would wait for them for ever.
std::atomic<bool> is_forked_child = false;

[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { is_forked_child.store(true, std::memory_order_relaxed); });
}

struct Job {
  sluice_task *task;
  void *argument;
  // OpenMP's barriers already order the tasks, but ThreadSanitizer cannot see into them.
  std::atomic<int64_t> progress;
};

[[gnu::noinline]] void run_task(Job &job, int64_t index) {
  job.progress.load(std::memory_order_acquire);
  job.task(job.argument, index);
  job.progress.fetch_add(1, std::memory_order_release);
}

[[gnu::noinline, gnu::no_sanitize("thread")]] void run_job(Job &job, int64_t count, int threads) {
#pragma omp parallel for schedule(static) num_threads(threads)
  for (int64_t index = 0; index < count; ++index) run_task(job, index);
}

void parallel_for(void *context, int64_t count, sluice_task *task, void *argument) {
  Job job{task, argument, 0};
  if (is_forked_child.load(std::memory_order_relaxed)) {
    for (int64_t index = 0; index < count; ++index) task(argument, index);
    return;
  }
  job.progress.store(0, std::memory_order_release);
  run_job(job, count, static_cast<const sluice_context *>(context)->cpu.threads);
  job.progress.load(std::memory_order_acquire);
}

}  // namespace

sluice_status sluice_context_set_threads(sluice_context *context, int threads) {
  return sluice_context_set_parallel_for(context, threads, parallel_for, context);
}
