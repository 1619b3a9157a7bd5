// Times every implementation on the cells named, in interleaved rounds. sweep.py drives it.
#include <benchmark/benchmark.h>

#include <iostream>
#include <map>
#include <memory>

#include "bench/entry.h"
#include "bench/implementation.h"

namespace sluice::bench {

std::vector<Implementation> &implementations() {
  static std::vector<Implementation> all;
  return all;
}

std::string &measured_target() {
  static std::string name;
  return name;
}

namespace {

testing::Gpu *gpu() {
  return testing::is_gpu(measured_target()) ? &testing::open_gpu(measured_target()) : nullptr;
}

bool applies(const Implementation &implementation) {
  const std::string &where = implementation.runs_on;
  return where == "any" || where == measured_target() ||
         where == (gpu() != nullptr ? "gpu" : "cpu");
}

struct Prepared {
  Runner run;
  std::string why_not;
  Errors errors;
};

// Only the cell being timed holds memory.
std::unique_ptr<Workload> work;
std::map<std::string, Prepared> by_name;

const Prepared &prepared(const Cell &cell, const Implementation &implementation) {
  if (work == nullptr || work->cell.text != cell.text) {
    by_name.clear();
    work.reset();
    work = std::make_unique<Workload>(cell, gpu());
  }
  const auto [entry, is_new] = by_name.try_emplace(implementation.name);
  Prepared &result = entry->second;
  if (!is_new) return result;
  try {
    result.run = implementation.prepare(*work);
    if (cell.layout == "read_back") {
      result.run = repeating([once = result.run] {
        once(1);
        work->read_outputs();
      });
    }
    work->spoil_outputs();
    result.run(1);
    if (implementation.computes) result.errors = work->errors();
  } catch (const Unsupported &reason) {
    result.why_not = reason.what();
  }
  return result;
}

void time(benchmark::State &state, const Cell &cell, const Implementation &implementation) {
  const Prepared &ready = prepared(cell, implementation);
  if (!ready.run) {
    state.SkipWithError(ready.why_not.c_str());
    return;
  }
  const auto run = [&](int64_t times) {
    ready.run(times);
    if (gpu() != nullptr) gpu()->finish();
  };
  run(1);  // so that the cache holds this implementation's data, not the last one's
  while (state.KeepRunningBatch(state.max_iterations)) run(state.max_iterations);
  if (!implementation.computes) return;
  state.counters["ulp"] = std::min(ready.errors.worst, 1e30);  // JSON has no infinity
  state.counters["wrong"] = ready.errors.wrong ? 1 : 0;
}

void run(int rounds, const std::vector<std::string> &cells) {
  testing::open_backend(measured_target());
  std::erase_if(implementations(), std::not_fn(applies));
  for (const Implementation &implementation : implementations()) {
    benchmark::AddCustomContext("implementation:" + implementation.name, implementation.describe());
  }
  for (const std::string &text : cells) {
    const Cell cell(text);
    for (int round = 0; round < rounds; ++round) {
      for (const Implementation &implementation : implementations()) {
        const std::string name = text + "/" + implementation.name;
        benchmark::RegisterBenchmark(name.c_str(), time, cell, implementation)->UseRealTime();
      }
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  // These hold a device's memory and contexts, and by the time of exit its driver may be gone.
  benchmark::ClearRegisteredBenchmarks();
  by_name.clear();
  work.reset();
}

}  // namespace

int exit_status_of(const std::function<int()> &body) try {
  return body();
} catch (const Error &error) {
  std::cerr << error.what() << "\n";
  const bool was_not_built = error.status() == SLUICE_ERROR_UNKNOWN_TARGET;
  return was_not_built || testing::is_absent(error.status()) ? kTargetIsAbsent : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}

}  // namespace sluice::bench

int sluice_bench_main(int argc, char **argv) {
  return sluice::bench::exit_status_of([&] {
    benchmark::Initialize(&argc, argv);
    if (argc < 3)
      throw std::invalid_argument("usage: sluice_bench [--benchmark_...] TARGET ROUNDS CELL...");
    sluice::bench::measured_target() = argv[1];
    sluice::bench::run(std::stoi(argv[2]), {argv + 3, argv + argc});
    return 0;
  });
}
