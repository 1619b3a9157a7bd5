#include "bench/tune/contract.h"

#include <cmath>
#include <deque>

#include "testbed/accuracy.h"

namespace sluice::bench {
namespace {

using namespace testing;

constexpr int64_t kPatterns = 1 << 16;

// Tiles of ordinary values, tiles with outliers, and then every 16-bit pattern.
std::vector<Bits> inputs_for(const Operation &op, const ElementType &type) {
  std::mt19937 random(6);
  std::vector<Bits> inputs(op.inputs);
  for (Bits &input : inputs) input = random_values(type, 2 * kPatterns, 0.004, random);
  std::ranges::copy(consecutive(0, kPatterns, type.size == 2 ? 1 : 65537),
                    inputs[0].begin() + kPatterns);
  return inputs;
}

struct Trial {
  int64_t count;
  int over;  // the input that the first output goes over, with the second over the next; -1 for
             // none
};

void check_trial(Backend &backend, const Operation &op, const ElementType &type, const Trial &trial,
                 const std::vector<Bits> &inputs, const std::vector<Bits> &expected) {
  constexpr int64_t kMargin = 64;
  std::deque<Buffer> buffers;
  std::vector<View> views;
  for (int k = 0; k < op.operands(); ++k) {
    Buffer &buffer = buffers.emplace_back(type, trial.count + kMargin, Buffer::Guard::before);
    views.push_back({&buffer, 1, trial.count, trial.count, 1, 0});
    for (int64_t i = 0; k < op.inputs && i < trial.count; ++i) buffer.set(i, inputs[k][i]);
    if (k >= op.inputs && trial.over >= 0) views[k] = views[(trial.over + k) % op.inputs];
  }
  check(backend.run(op, views));
  for (int k = 0; k < op.outputs; ++k) {
    for (int64_t i = 0; i < trial.count + kMargin; ++i) {
      const uint32_t actual = views[op.inputs + k].buffer->get(i);
      const uint32_t wanted = i < trial.count ? expected[k][i] : 0;
      if (actual == wanted || (std::isnan(type.decode(actual)) && std::isnan(type.decode(wanted))))
        continue;
      throw std::runtime_error(std::string(type.name) + " element " + std::to_string(i) + " of " +
                               std::to_string(trial.count) + " differs from the default's" +
                               (trial.over >= 0 ? ", in place" : ""));
    }
  }
}

}  // namespace

void check_contract(const std::string &target, const Operation &op, Candidate &candidate) {
  const std::unique_ptr<Backend> backend = open_backend(target);
  for (const ElementType &type : kElementTypes) {
    const std::vector<Bits> inputs = inputs_for(op, type);
    const std::vector<Bits> expected = backend->evaluate(op, type, inputs);
    Operation through_candidate = op;
    through_candidate.call = [&](const sluice_context *, auto views) {
      return op.call(candidate.install(type), views);
    };
    for (int64_t count = 1; count < 530; count += count < 70 ? 1 : 13) {
      const int over = static_cast<int>(count % (op.inputs + 1)) - 1;
      check_trial(*backend, through_candidate, type, {count, over}, inputs, expected);
    }
    for (int over = -1; over < op.inputs; ++over) {
      check_trial(*backend, through_candidate, type, {over < 0 ? 2 * kPatterns : 4099, over},
                  inputs, expected);
    }
  }
}

}  // namespace sluice::bench
