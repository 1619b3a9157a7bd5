// Gradients against the forward kernels, and at the clamps.
#include <cmath>

#include "tests/backend_test.h"

namespace sluice::testing {
namespace {

class Gradients : public BackendTest {
 protected:
  std::vector<double> at(const Operation &op, const std::vector<double> &values) {
    std::vector<Bits> inputs;
    for (const double value : values) inputs.push_back({type.encode(value)});
    std::vector<double> outputs;
    for (const Bits &output : backend->evaluate(op, type, inputs))
      outputs.push_back(type.decode(output[0]));
    return outputs;
  }
};

TEST_P(Gradients, MatchFiniteDifferencesOfTheForwardKernels) {
  const sluice_gating gating = sluice_gating_gpt_oss();
  const double step = type.size == 4 ? 0x1p-7 : 0x1p-3;
  for (const auto &[forward, backward] :
       {std::pair{silu(), silu_backward()}, std::pair{swish(-0.6F), swish_backward(-0.6F)},
        std::pair{swiglu(), swiglu_backward()},
        std::pair{swiglu("", gating), swiglu_backward("", gating)}}) {
    for (const double x : {-5.0, -1.25, 0.0, 0.5, 2.5, 9.0}) {
      for (const double up : {-8.0, 0.75}) {
        std::vector<double> point{x, up};
        point.resize(forward.inputs);
        std::vector<double> with_dy = point;
        with_dy.push_back(1);
        const std::vector<double> gradients = at(backward, with_dy);
        for (int k = 0; k < forward.inputs; ++k) {
          std::vector<double> above = point;
          std::vector<double> below = point;
          above[k] += step;
          below[k] -= step;
          const double high = at(forward, above)[0];
          const double low = at(forward, below)[0];
          const double rounding =
              forward.bound(type) * type.ulp(std::max(std::abs(high), std::abs(low))) / step;
          EXPECT_NEAR(gradients[k], (high - low) / (2 * step), rounding + 4 * step * step)
              << backward.name << " input " << k << " at " << x << ", " << up;
        }
      }
    }
  }
}

TEST_P(Gradients, TheSecondMatchesFiniteDifferencesOfTheFirst) {
  const double step = type.size == 4 ? 0x1p-7 : 0x1p-2;
  for (const float beta : {1.0F, -0.6F}) {
    for (const double x : {-5.0, -1.25, 0.0, 0.5, 2.5}) {
      const auto slope = [&](double place) { return at(swish_backward(beta), {place, 1})[0]; };
      EXPECT_NEAR(at(swish_second_derivative(beta), {x, 1})[0],
                  (slope(x + step) - slope(x - step)) / (2 * step),
                  6 * type.ulp(1) / step / type.size + step * step)
          << x;
    }
  }
}

TEST_P(Gradients, PassAtALimitAndStopBeyondIt) {
  const Operation clamped = swiglu_backward("", {1, 7, 7, 0});
  const double beyond = type.decode(type.encode(7) + 1);
  for (const double sign : {1.0, -1.0}) {
    const std::vector<double> free = at(swiglu_backward("", {1, 100, 100, 0}), {7, sign * 7, 2});
    EXPECT_EQ(at(clamped, {7, sign * 7, 2}), free);
    EXPECT_EQ(at(clamped, {beyond, sign * 7, 2}), (std::vector{0.0, free[1]}));
    EXPECT_EQ(at(clamped, {7, sign * beyond, 2}), (std::vector{free[0], 0.0}));
  }
}

TEST_P(Gradients, ComeWithTheSameBitsAsTheResultAlone) {
  std::vector<Bits> inputs(3);
  for (Bits &input : inputs) input = random_values(type, 5000, 0.002, random);
  const auto values = [&](const std::string &name, int count) {
    std::vector<Bits> outputs =
        backend->evaluate(operation(name), type, {inputs.begin(), inputs.begin() + count});
    for (Bits &output : outputs)
      std::ranges::replace_if(output, [&](uint32_t v) { return std::isnan(type.decode(v)); }, ~0U);
    return outputs;
  };
  for (const std::string name : {"swiglu", "swiglu_gpt_oss"}) {
    std::vector<Bits> apart = values(name + "_backward", 3);
    apart.push_back(values(name, 2)[0]);
    EXPECT_TRUE(values(name + "_backward_with_result", 3) == apart) << name;
  }
}

TEST_P(Gradients, AreFiniteWhereOnlyUpTimesDyOverflows) {
  if (type.dtype == SLUICE_F16) GTEST_SKIP() << "no product of two f16 values overflows f32";
  const std::vector<double> point{-70, type.round(1e30), type.round(-1e30)};
  const Operation op = swiglu_backward();
  EXPECT_LE(ulp_error(type, at(op, point)[0], op.exact(point, 0)), op.bound(type));
}

INSTANTIATE_TEST_SUITE_P(, Gradients, every_type_on(backend_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
