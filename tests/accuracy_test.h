// The fixture of suites that check an error bound over the whole range.
#pragma once

#include <cmath>

#include "tests/backend_test.h"

namespace sluice::testing {

class Accuracy : public BackendTest {
 protected:
  // Every value of a 16-bit type, or about `count` of f32's, evenly spread over its bit patterns.
  [[nodiscard]] Bits whole_range(size_t count) const {
    if (type.size == 2) return consecutive(0, 1 << 16);
    Bits values = consecutive(0, count, static_cast<uint32_t>(UINT32_MAX / count) | 1);
    for (const uint32_t special : special_values(type)) values.push_back(special);
    return values;
  }

  // Runs `first` through the first input, beside random values in any others.
  void expect_within_bound(const Operation &op, const Bits &first, double wild = 0.3) {
    std::vector<Bits> inputs{first};
    while (std::ssize(inputs) < op.inputs) {
      inputs.push_back(random_values(type, first.size(), wild, random));
    }
    const WorstError worst = worst_error(*backend, op, type, inputs);
    EXPECT_LE(worst.ulp, op.bound(type)) << op.name << ": " << worst;
  }

  // On every combination of them.
  void expect_within_bound_on_special_values(const Operation &op) {
    const Bits special = special_values(type);
    std::vector<Bits> inputs(op.inputs);
    const auto count = static_cast<size_t>(std::pow(special.size(), op.inputs));
    for (size_t combination = 0; combination < count; ++combination) {
      size_t digits = combination;
      for (Bits &input : inputs) {
        input.push_back(special[digits % special.size()]);
        digits /= special.size();
      }
    }
    const WorstError worst = worst_error(*backend, op, type, inputs);
    EXPECT_LE(worst.ulp, op.bound(type)) << op.name << ": " << worst;
  }

  // Values whose product with beta covers the range in which the sigmoid matters.
  Bits across_the_curve(float beta, size_t count) {
    std::uniform_real_distribution<double> t(-150, 100);
    Bits values(count);
    for (uint32_t &value : values) value = type.encode(t(random) / beta);
    return values;
  }
};

}  // namespace sluice::testing
