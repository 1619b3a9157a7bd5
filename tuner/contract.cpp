#include "tuner/contract.h"

#include <cmath>
#include <deque>

#include "testbed/accuracy.h"
#include "testbed/gpu.h"

namespace sluice::tuner {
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

Operation through(const Candidate &candidate, const Operation &op) {
  Operation redirected = op;
  redirected.call = [&](const sluice_context *, auto views) {
    return op.call(candidate.context(), views);
  };
  return redirected;
}

}  // namespace

Contract::Contract(const Subject &subject, const Candidate &untuned)
    : backend_(open_backend(subject.target)),
      op_(subject.op.operation),
      type_(subject.type),
      inputs_(inputs_for(op_, type_)),
      expected_(backend_->evaluate(is_gpu(subject.target) ? through(untuned, op_) : op_, type_,
                                   inputs_)) {}

void Contract::check_trial(const Operation &op, const Trial &trial) const {
  constexpr int64_t kMargin = 64;
  std::deque<Buffer> buffers;
  std::vector<View> views;
  for (int k = 0; k < op.operands(); ++k) {
    Buffer &buffer = buffers.emplace_back(type_, trial.count + kMargin, Buffer::Guard::before);
    views.push_back({&buffer, 1, trial.count, trial.count, 1, 0});
    for (int64_t i = 0; k < op.inputs && i < trial.count; ++i) buffer.set(i, inputs_[k][i]);
    if (k >= op.inputs && trial.over >= 0) views[k] = views[(trial.over + k) % op.inputs];
  }
  sluice::check(backend_->run(op, views));
  for (int k = 0; k < op.outputs; ++k) {
    for (int64_t i = 0; i < trial.count + kMargin; ++i) {
      const uint32_t actual = views[op.inputs + k].buffer->get(i);
      const uint32_t wanted = i < trial.count ? expected_[k][i] : 0;
      if (actual == wanted ||
          (std::isnan(type_.decode(actual)) && std::isnan(type_.decode(wanted))))
        continue;
      throw std::runtime_error(std::string(type_.name) + " element " + std::to_string(i) + " of " +
                               std::to_string(trial.count) + " differs from the default's" +
                               (trial.over >= 0 ? ", in place" : ""));
    }
  }
}

void Contract::check(const Candidate &candidate) const {
  const Operation op = through(candidate, op_);
  for (int64_t count = 1; count < 530; count += count < 70 ? 1 : 13)
    check_trial(op, {count, static_cast<int>(count % (op.inputs + 1)) - 1});
  for (int over = -1; over < op.inputs; ++over)
    check_trial(op, {over < 0 ? 2 * kPatterns : 4099, over});
}

}  // namespace sluice::tuner
