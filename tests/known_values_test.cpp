// Values that other implementations get wrong, with results worked out in high precision.
#include <cmath>

#include "tests/backend_test.h"

namespace sluice::testing {
namespace {

struct KnownValue {
  const char *trap;
  Operation op;
  std::vector<std::string> types;
  std::vector<double> inputs;
  double result;
};

std::vector<KnownValue> known_values() {
  const std::vector<std::string> all{"f32", "f16", "bf16"};
  const Operation deepseek_v4 = swiglu("deepseek_v4", sluice_gating_deepseek_v4());
  const Operation gpt_oss = swiglu("gpt_oss", sluice_gating_gpt_oss());
  const Operation gate_clamp = swiglu("gate_clamp", {1, 7, INFINITY, 0});
  return {
      {"lowest point", silu(), {"f32"}, {-1.27846456}, -0.278464542761},
      {"sign of a small result", silu(), {"f32"}, {-18}, -2.7413963123e-7},
      {"exp(-x) overflows", silu(), {"f32"}, {-90}, -7.37461136159e-38},
      {"exp(-x) overflows", silu(), {"bf16"}, {-90.5}, -4.49777749368e-38},
      {"result is subnormal", silu(), {"f32"}, {-100}, -3.72007597602e-42},
      {"huge x meets a tiny sigmoid", silu(), {"f32", "bf16"}, {-3e38}, -0.0},
      {"limit from below", silu(), all, {-HUGE_VAL}, -0.0},
      {"limit from above", silu(), all, {INFINITY}, INFINITY},
      {"NaN survives", silu(), all, {NAN}, NAN},
      {"zero keeps its sign", silu(), all, {-0.0}, -0.0},
      {"beta 0 is x / 2", swish(0), {"f32"}, {-25}, -12.5},
      {"beta 0 meets infinity", swish(0), {"f32"}, {INFINITY}, INFINITY},
      {"huge beta is ReLU", swish(1e30F), {"f32"}, {-1}, -0.0},
      {"beta * x needs extra bits", swish(1.702F), {"f32"}, {-47.3}, -5.15415766305e-34},
      {"beta below zero", swish(-0.25F), {"f32"}, {3}, 0.962463902474},
      {"f16 arithmetic would overflow", swiglu(), {"f16"}, {-12, 1}, -7.37300952266e-5},
      {"both clamps bite", deepseek_v4, {"f32"}, {20, 20}, 99.9954602131},
      {"clamps, beta and offset", gpt_oss, {"f32"}, {9, -8}, -41.9997187699},
      {"NaN survives a clamp", gate_clamp, {"f32"}, {NAN, 1}, NAN},
      {"slope above 1", silu_backward(), {"f32"}, {2.4, 1}, 1.09983930122},
      {"slope below 0", silu_backward(), {"f32"}, {-2.4, 1}, -0.0998393012249},
      {"1 - sigmoid cancels", silu_backward(), {"f32"}, {16.6352, 1}, 1.00000093224},
      {"slope at the top", silu_backward(), all, {HUGE_VAL, 1}, 1},
      {"slope at the bottom", silu_backward(), all, {-HUGE_VAL, 1}, 0},
  };
}

using KnownValues = BackendTest;

TEST_P(KnownValues, AreReproduced) {
  for (const auto &[trap, op, types, values, result] : known_values()) {
    if (std::ranges::count(types, type.name) == 0) continue;
    std::vector<Bits> inputs;
    std::vector<double> stored;
    for (const double value : values) {
      inputs.push_back({type.encode(value)});
      stored.push_back(type.round(value));
    }
    const double actual = type.decode(backend->evaluate(op, type, inputs)[0][0]);
    const Exact expected{result, 0, op.exact(stored, 0).magnitude};
    EXPECT_LE(ulp_error(type, actual, expected), op.bound(type)) << trap << ": got " << actual;
    // This also checks the reference that the other suites rely on.
    EXPECT_LE(ulp_error(type, op.exact(stored, 0).value, expected), 1e-3) << trap;
  }
}

INSTANTIATE_TEST_SUITE_P(, KnownValues, every_type_on(backend_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
