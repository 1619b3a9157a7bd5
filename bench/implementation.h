// Something that can be timed on a workload: Sluice, a peer or a floor.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bench/workload.h"

namespace sluice::bench {

// Runs, or on a GPU enqueues, the work a number of times.
using Runner = std::function<void(int64_t times)>;

template <typename Once>
Runner repeating(Once once) {
  return [once = std::move(once)](int64_t times) mutable {
    for (int64_t i = 0; i < times; ++i) once();
  };
}

// Thrown by `prepare` for a cell that an implementation has no optimised code for.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Implementation {
  std::string name;
  std::function<std::string()> describe;  // its version and the vector path in use
  std::function<Runner(const Workload &)> prepare;
  std::string runs_on = "cpu";  // or cuda, opencl, gpu for both, or any
  bool computes = true;         // false for one that leaves no result to check, such as a floor
};

std::vector<Implementation> &implementations();

// The target that this process measures.
std::string &measured_target();

// Prints what `body` throws, and tells a target that is absent from other failures.
int exit_status_of(const std::function<int()> &body);

struct RegisterImplementation {
  explicit RegisterImplementation(Implementation (*make)()) { implementations().push_back(make()); }
};

}  // namespace sluice::bench
