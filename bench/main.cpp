// Times every implementation on the cells named, in interleaved rounds. sweep.py drives it.
#include <benchmark/benchmark.h>

#include <iostream>
#include <map>
#include <memory>

#include "bench/implementation.h"

namespace sluice::bench {

std::vector<Implementation> &implementations() {
  static std::vector<Implementation> all;
  return all;
}

namespace {

struct Prepared {
  Runner run;
  std::string why_not;
  double ulp = 0;
};

// Only the cell being timed holds memory.
const Prepared &prepared(const Cell &cell, const Implementation &implementation) {
  static std::unique_ptr<Workload> work;
  static std::map<std::string, Prepared> by_name;
  if (work == nullptr || work->cell.text != cell.text) {
    by_name.clear();
    work.reset();
    work = std::make_unique<Workload>(cell);
  }
  const auto [entry, is_new] = by_name.try_emplace(implementation.name);
  Prepared &result = entry->second;
  if (!is_new) return result;
  try {
    result.run = implementation.prepare(*work);
    work->spoil_outputs();
    result.run();
    if (implementation.computes) result.ulp = work->worst_error();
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
  ready.run();  // so that the cache holds this implementation's data, not the last one's
  for ([[maybe_unused]] auto iteration : state) ready.run();
  // JSON has no infinity.
  if (implementation.computes) state.counters["ulp"] = std::min(ready.ulp, 1e30);
}

void run(int rounds, const std::vector<std::string> &cells) {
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
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char **argv) try {
  benchmark::Initialize(&argc, argv);
  if (argc < 3) throw std::invalid_argument("usage: sluice_bench [--benchmark_...] ROUNDS CELL...");
  sluice::bench::run(std::stoi(argv[1]), {argv + 2, argv + argc});
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
