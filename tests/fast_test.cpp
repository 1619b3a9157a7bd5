// The opt-in fast precision.
#include <cmath>

#include "tests/layout_test.h"

namespace sluice::testing {
namespace {

class Fast : public LayoutTest {
 protected:
  void configure(sluice_context *context) override {
    check(sluice_context_set_precision(context, SLUICE_PRECISION_FAST));
  }
};

TEST_P(Fast, StaysWithinItsRelativeBoundOverTheWholeRange) {
  for (const Operation &op : {silu(), swish(kSwishBeta), swish(-0x1p-10F), swish(0), swiglu(),
                              operation("swiglu_gpt_oss")}) {
    std::vector<Bits> inputs{consecutive(0, 1 << 20, 4097)};
    for (const uint32_t special : special_values(type)) inputs[0].push_back(special);
    inputs.resize(op.inputs, random_values(type, inputs[0].size(), 0.3, random));
    const Bits results = backend->evaluate(op, type, inputs)[0];
    for (size_t i = 0; i < results.size(); ++i) {
      const Exact exact =
          op.exact(std::array{type.decode(inputs[0][i]), type.decode(inputs.back()[i])}, 0);
      // A wrong NaN, infinity or sign has an infinite error in ULP.
      const double error = ulp_error(type, type.decode(results[i]), exact);
      if (error == 0) continue;
      ASSERT_LE(error * type.ulp(exact.value), 2e-4 * std::abs(exact.value) + 0x1p-149)
          << op.name << " of " << type.decode(inputs[0][i]) << ", "
          << type.decode(inputs.back()[i]);
    }
  }
}

TEST_P(Fast, ChangesOnlyTheForwardOpsOfF32) {
  const std::unique_ptr<Backend> precise = open_backend(std::get<0>(GetParam()));
  for (const ElementType &tried : kElementTypes) {
    for (const Operation &op : operations()) {
      const std::vector<Bits> inputs(op.inputs, random_values(tried, 1000, 0, random));
      EXPECT_EQ(backend->evaluate(op, tried, inputs) != precise->evaluate(op, tried, inputs),
                tried.dtype == SLUICE_F32 && op.has_fast_form)
          << op.name << " " << tried.name;
    }
  }
}

TEST_P(Fast, StillGivesAValueOneAnswer) {
  ASSERT_EQ(sluice_context_set_streaming_threshold(backend->context(), 0), SLUICE_OK);
  for (const Operation &op : operations()) {
    expect_same_as_dense_with(op, [&] { return view(3, 2100, 2107, 1); });
    expect_same_as_dense_with(op, [&] { return view(5, 150, 301, 2); });
  }
}

INSTANTIATE_TEST_SUITE_P(, Fast, one_type_on("f32", cpu_target_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
