// Each public operation with its exact result and error bound: the list behind the tests and the
// benchmarks.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "testbed/elements.h"

namespace sluice::testing {

struct Exact {
  double value;
  double multiplier = 0;  // what an activation that underflowed f32 is then multiplied by
  // A derivative crosses zero, so its ULP is that of its terms' summed magnitudes.
  std::optional<double> magnitude;
};

struct Operation {
  std::string name;
  int inputs, outputs;
  std::array<double, 3> bounds;  // in ULP, by dtype - 1
  // The views are the inputs and then the outputs.
  std::function<sluice_status(const sluice_context *, std::span<const sluice_output>)> call;
  std::function<Exact(std::span<const double> inputs, int output)> exact;
  // Of those in operations(), from generators/ops.def.
  std::string generator;
  bool has_fast_form = false;

  [[nodiscard]] int operands() const { return inputs + outputs; }
  [[nodiscard]] double bound(const ElementType &type) const { return bounds.at(type.dtype - 1); }
};

Operation silu();
Operation swish(float beta);
Operation swiglu();
Operation swiglu(const std::string &name, const sluice_gating &gating);

Operation silu_backward();
Operation swish_backward(float beta);
Operation swiglu_backward();
Operation swiglu_backward(const std::string &name, const sluice_gating &gating);

Operation swish_second_derivative(float beta);

// x^2 * s * (1 - s)
double exact_beta_slope(double x, double beta);

inline constexpr float kSwishBeta = 1.702F;

// One for each elementwise op of generators/ops.def.
const std::vector<Operation> &operations();
// Any more that a program wants found by name, as the tuner does a user's own.
std::vector<Operation> &added_operations();
// By its own name, or its generator's.
const Operation &operation(const std::string &name);

// Infinite for a wrong NaN, infinity or sign.
double ulp_error(const ElementType &type, double actual, const Exact &exact);

}  // namespace sluice::testing
