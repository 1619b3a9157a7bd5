// Checks SiLU and its gradient on all 2^32 f32 inputs and prints the worst, for the targets named
// or else for all.
#include <future>
#include <iostream>
#include <thread>

#include "testbed/accuracy.h"

namespace sluice::testing {
namespace {

constexpr uint64_t kBatch = 1 << 18;

WorstError worst_of_share(const std::string &name, const Operation &op, uint64_t share,
                          uint64_t shares) {
  const auto backend = open_backend(name);
  WorstError worst;
  std::vector<Bits> inputs(op.inputs, Bits(kBatch, kF32.encode(1)));
  for (uint64_t first = share * kBatch; first <= UINT32_MAX; first += shares * kBatch) {
    inputs[0] = consecutive(first, kBatch);
    const WorstError found = worst_error(*backend, op, kF32, inputs);
    if (found.ulp > worst.ulp) worst = found;
  }
  return worst;
}

WorstError worst_of_all(const std::string &name, const Operation &op) {
  std::vector<std::future<WorstError>> shares(std::max(1U, std::thread::hardware_concurrency()));
  for (size_t i = 0; i < shares.size(); ++i) {
    shares[i] = std::async(std::launch::async, worst_of_share, name, op, i, shares.size());
  }
  WorstError worst;
  for (auto &share : shares) {
    if (const WorstError found = share.get(); found.ulp > worst.ulp) worst = found;
  }
  return worst;
}

}  // namespace
}  // namespace sluice::testing

int main(int argc, char **argv) {
  using namespace sluice::testing;
  const bool named = argc > 1;
  bool passed = true;
  for (const auto &name :
       named ? std::vector<std::string>(argv + 1, argv + argc) : cpu_target_names()) {
    for (const Operation &op : {silu(), silu_backward()}) {
      std::cout << name << " " << op.name << ", bound " << op.bound(kF32) << ": " << std::flush;
      try {
        const WorstError worst = worst_of_all(name, op);
        std::cout << worst << "\n";
        passed &= worst.ulp <= op.bound(kF32);
      } catch (const sluice::Error &error) {
        std::cout << "not run: " << error.what() << "\n";
        passed &= !named;
      }
    }
  }
  std::cout << (passed ? "Within" : "NOT shown to be within") << " the bounds.\n";
  return passed ? 0 : 1;
}
