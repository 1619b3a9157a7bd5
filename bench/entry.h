// The harness's C interface, for main.cpp and worker.py.
#pragma once

#include <sluice/sluice.h>

inline constexpr int kTargetIsAbsent = 77;

extern "C" {

struct sluice_bench_workload {
  const char *cell;
  int inputs, operands;
  const sluice_output *views;
  void *cuda_stream;
};

// `prepare` returns null, or why it cannot take the workload. `run` repeats the latest one
// prepared.
void sluice_bench_add_peer(const char *name, const char *description, const char *runs_on,
                           const char *(*prepare)(const sluice_bench_workload *),
                           void (*run)(int64_t times));

int sluice_bench_main(int argc, char **argv);
}
