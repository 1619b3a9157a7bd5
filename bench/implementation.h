// Something that can be timed on a workload: Sluice, a peer or a floor.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/workload.h"

namespace sluice::bench {

using Runner = std::function<void()>;

// Thrown by `prepare` for a cell that an implementation has no optimised code for.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Implementation {
  std::string name;
  std::function<std::string()> describe;  // its version and the vector path in use
  std::function<Runner(const Workload &)> prepare;
  bool computes = true;  // false for a floor
};

std::vector<Implementation> &implementations();

struct RegisterImplementation {
  explicit RegisterImplementation(Implementation (*make)()) { implementations().push_back(make()); }
};

}  // namespace sluice::bench
