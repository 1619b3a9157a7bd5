// The f32 bounds at their worst cases, which a sample would miss.
#include "tests/worst_case_test.h"

#include <cmath>

namespace sluice::testing {
namespace {

TEST_P(SearchedAccuracy, OfEveryOp) {
  for (const Operation &op : operations()) {
    const bool has_beta = op.name.starts_with("swish") || op.generator.starts_with("general");
    search(op, has_beta ? kSwishBeta : 1);
  }
}

TEST_P(SearchedAccuracy, ForOtherBetas) {
  for (const float beta : {1.78F, 1.99F, -0.377F}) {
    const sluice_gating gating{beta, INFINITY, 7, 1};
    for (const Operation &op : {swish(beta), swish_backward(beta), swish_second_derivative(beta),
                                swiglu("gated", gating), swiglu_backward("gated backward", gating)})
      search(op, beta);
  }
}

TEST_P(SearchedAccuracy, WhereUpPlusItsOffsetRounds) {
  const auto error = [&](const Operation &op, const std::vector<double> &point) {
    std::vector<Bits> inputs;
    inputs.reserve(point.size());
    for (const double value : point) inputs.push_back({kF32.encode(value)});
    return worst_error(*backend, op, kF32, inputs).ulp;
  };
  EXPECT_LE(error(operation("swiglu_gpt_oss_backward"), {-9.99121475, 1.00950396, 1.2798028}), 6);
  EXPECT_LE(error(swiglu("", {1.78F, 7, 7, 1}), {-9.44349861, 1.01595104}), 4);
}

// CUDA has the same bits as AVX2, and its stand-in would take minutes.
std::vector<std::string> searched_backends() {
  std::vector<std::string> names = backend_names();
  std::erase(names, "cuda");
  return names;
}

INSTANTIATE_TEST_SUITE_P(, SearchedAccuracy, one_type_on("f32", searched_backends()),
                         backend_test_name);

}  // namespace
}  // namespace sluice::testing
