// Measures the error of both gates on the targets named, or on all that run here. It fails if one
// is over its bound. Sluice's testbed supplies the back ends, the inputs and the ULP.
#include <gates.h>

#include <cmath>
#include <cstdio>
#include <numbers>

#include "testbed/accuracy.h"

namespace {

using namespace sluice::testing;

double sigmoid(double t) { return 1 / (1 + std::exp(-t)); }

double gelu(double x) {
  if (x == -HUGE_VAL) return -0.0;
  return x * sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

Operation gate(const char *name, decltype(geglu) *function, double (*activation)(double),
               double f32_bound) {
  return {name,
          2,
          1,
          {f32_bound, 0.65, 0.55},
          [=](const sluice_context *context, auto views) {
            return function(context, sluice_as_input(views[0]), sluice_as_input(views[1]),
                            views[2]);
          },
          // As for SwiGLU, an activation that underflows f32 is lost before `up` can restore it.
          [=](auto x, int) {
            const double value = activation(x[0]);
            return Exact{value * x[1], std::abs(value) < 0x1p-126 ? std::abs(x[1]) : 0};
          }};
}

// Every 16-bit gate or a sample of f32's, as many that are evenly spread over the curve, and the
// special values; each with a random `up`.
std::vector<Bits> inputs_from(double lowest, const ElementType &type) {
  constexpr size_t kCount = 1 << 20;
  std::mt19937 random(1);
  Bits gates = consecutive(0, kCount, 4095);
  for (uint32_t &bits : gates) bits &= UINT32_MAX >> (32 - 8 * type.size);
  std::uniform_real_distribution<double> curve(-20, 10);
  while (gates.size() < 2 * kCount) gates.push_back(type.encode(curve(random)));
  for (const uint32_t bits : special_values(type)) gates.push_back(bits);
  std::erase_if(gates, [&](uint32_t bits) { return type.decode(bits) < lowest; });
  return {gates, random_values(type, gates.size(), 0, random)};
}

bool is_within_bounds(const std::string &target) {
  // Rounding beta costs GeGLU an error that grows with -gate^3, which only f32 can show.
  const std::pair<Operation, double> cases[] = {
      {gate("sigmoid_gate", sigmoid_gate, sigmoid, 4), -INFINITY},
      {gate("geglu, gate >= -2", geglu, gelu, 8), -2},
      {gate("geglu", geglu, gelu, 200), -INFINITY}};
  const auto backend = open_backend(target);
  bool is_within = true;
  for (const auto &[op, lowest] : cases) {
    std::printf("%-9s %-18s", target.c_str(), op.name.c_str());
    for (const ElementType &type : kElementTypes) {
      const double ulp = worst_error(*backend, op, type, inputs_from(lowest, type)).ulp;
      std::printf(" %5s %6.2f", type.name, ulp);
      is_within = is_within && ulp <= op.bound(type);
    }
    std::printf("\n");
  }
  return is_within;
}

}  // namespace

int main(int argc, char **argv) {
  const bool are_named = argc > 1;
  int status = 0;
  for (const std::string &target :
       are_named ? std::vector<std::string>(argv + 1, argv + argc) : backend_names()) {
    try {
      if (!is_within_bounds(target)) status = 1;
    } catch (const sluice::Error &error) {
      std::printf("%-9s %s\n", target.c_str(), error.what());
      if (are_named || !is_absent(error.status())) status = 1;
    }
  }
  return status;
}
