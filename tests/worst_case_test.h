// The fixture of suites that search for the worst f32 cases.
#pragma once

#include <cmath>

#include "tests/backend_test.h"

namespace sluice::testing {

inline constexpr size_t kGatesKept = 12;
inline constexpr int kFactorsForEachGate = 3000;

class SearchedAccuracy : public BackendTest {
 protected:
  // First the gates with the largest relative errors, and then factors that make the most of them.
  void search(const Operation &op, float beta) {
    SCOPED_TRACE(::testing::Message() << op.name << " at beta " << beta);
    std::vector<Bits> inputs(op.inputs);
    inputs[0] = gates(beta);
    for (int k = 1; k < op.inputs; ++k) inputs[k].assign(inputs[0].size(), kF32.encode(1));
    const std::vector<Bits> outputs = backend->evaluate(op, kF32, inputs);

    std::vector<Bits> trials(op.inputs);
    for (int output = 0; output < op.outputs; ++output) {
      for (const double gate : worst_gates(op, inputs[0], output, outputs[output])) {
        for (int i = 0; i < (op.inputs == 1 ? 1 : kFactorsForEachGate); ++i) {
          const std::vector<double> point = with_factors(op, gate, output);
          for (int k = 0; k < op.inputs; ++k) trials[k].push_back(kF32.encode(point[k]));
        }
      }
    }
    const WorstError worst = worst_error(*backend, op, kF32, op.inputs == 1 ? inputs : trials);
    EXPECT_LE(worst.ulp, op.bound(kF32)) << worst;
    RecordProperty(op.name + "_" + std::to_string(beta), std::to_string(worst.ulp));
  }

 private:
  // Every one where adding 1 to the exponential stops being exact, and a sample elsewhere.
  Bits gates(float beta) {
    const uint32_t first = kF32.encode(-16.6 / beta);
    Bits found = consecutive(first, kF32.encode(-17.35 / beta) - first);
    std::uniform_real_distribution<double> t(-80, 20);
    for (int i = 0; i < 1 << 17; ++i) found.push_back(kF32.encode(t(random) / beta));
    return found;
  }

  static std::vector<double> worst_gates(const Operation &op, const Bits &gates, int output,
                                         const Bits &results) {
    std::vector<std::pair<double, double>> errors;
    std::vector<double> point(op.inputs, 1);
    for (size_t i = 0; i < gates.size(); ++i) {
      point[0] = kF32.decode(gates[i]);
      const Exact exact = op.exact(point, output);
      const double size = std::abs(exact.magnitude.value_or(exact.value));
      if (size > 0x1p-120)
        errors.emplace_back(std::abs(kF32.decode(results[i]) - exact.value) / size, point[0]);
    }
    std::ranges::partial_sort(errors, errors.begin() + kGatesKept, std::greater{});
    std::vector<double> worst(kGatesKept);
    for (size_t i = 0; i < kGatesKept; ++i) worst[i] = errors[i].second;
    return worst;
  }

  // Just over 1, `up` loses the most when an offset of 1 is added. The result is linear in the last
  // input that it depends on, which is chosen to put it just under a power of two.
  std::vector<double> with_factors(const Operation &op, double gate, int output) {
    std::uniform_real_distribution<double> share(0, 1);
    std::vector<double> point(op.inputs, kF32.round(1 + std::pow(share(random), 4)));
    point[0] = gate;
    for (int k = op.inputs - 1; k > 0; --k) {
      const auto size_at = [&](double factor) {
        point[k] = factor;
        const Exact exact = op.exact(point, output);
        return std::abs(exact.magnitude.value_or(exact.value));
      };
      const double at_one = size_at(1);
      const double growth = size_at(2) - at_one;
      if (growth == 0) continue;
      const double goal = std::ldexp(2 - 0.04 * share(random), std::ilogb(at_one));
      point[k] = 1 + (goal - at_one) / growth;
      break;
    }
    return point;
  }
};

}  // namespace sluice::testing
