// Measures error against the exact result, and makes the inputs to measure it on.
#pragma once

#include <ostream>
#include <random>

#include "testbed/backend.h"

namespace sluice::testing {

struct WorstError {
  double ulp = 0;
  std::vector<double> inputs;
  int output = 0;
  double actual = 0, exact = 0;
};

std::ostream &operator<<(std::ostream &stream, const WorstError &worst);

WorstError worst_error(const Operation &op, const ElementType &type,
                       const std::vector<Bits> &inputs, const std::vector<Bits> &outputs);
WorstError worst_error(Backend &backend, const Operation &op, const ElementType &type,
                       const std::vector<Bits> &inputs);

// `count` bit patterns, `step` apart.
Bits consecutive(uint32_t first, size_t count, uint32_t step = 1);

// Zeros, infinities, NaNs, the ends of the range and the values where the kernels change regime.
Bits special_values(const ElementType &type);

// Activations as a network has them, with a share `wild` of special and arbitrary values.
Bits random_values(const ElementType &type, size_t count, double wild, std::mt19937 &random);

}  // namespace sluice::testing
