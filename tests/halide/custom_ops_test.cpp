// Ops from sluice_add_ops() keep the library's contract, on every back end.
#include <custom_ops.h>

#include <bit>

#include "tests/accuracy_test.h"
#include "tests/layout_test.h"

namespace sluice::testing {
namespace {

sluice_input in(const sluice_output &view) { return sluice_as_input(view); }

Operation reglu(float scale = 0.25F) {
  return {"scaled_reglu",
          2,
          1,
          {1, 0.51, 0.51},
          [=](const sluice_context *context, auto v) {
            return scaled_reglu(context, in(v[0]), scale, in(v[1]), v[2]);
          },
          [=](auto x, int) { return Exact{kF32.round((x[0] < 0 ? 0 : x[0]) * x[1]) * scale}; }};
}

Operation swish_with_slope() {
  const Operation slope = swish_backward(kSwishBeta);
  return {"swish_and_slope",
          1,
          2,
          slope.bounds,
          [](const sluice_context *context, auto v) {
            return swish_and_slope(context, in(v[0]), kSwishBeta, v[1], v[2]);
          },
          [slope, value = swish(kSwishBeta)](auto x, int output) {
            return output == 0 ? value.exact(x, 0) : slope.exact(std::array{x[0], 1.0}, 0);
          }};
}

// Only its layouts are tested, since the factor of 100 magnifies the sigmoid's error.
Operation nested() {
  return {"silu_of_sigmoid", 1, 1, {}, [](const sluice_context *context, auto v) {
            return silu_of_sigmoid(context, in(v[0]), v[1]);
          }};
}

using CustomAccuracy = Accuracy;
using CustomLayouts = LayoutTest;
using CustomOnCpus = LayoutTest;

TEST_P(CustomAccuracy, OverTheWholeRange) {
  for (const Operation &op : {reglu(), swish_with_slope()}) {
    expect_within_bound(op, whole_range(1 << 16));
    expect_within_bound(op, across_the_curve(kSwishBeta, 1 << 14));
    expect_within_bound_on_special_values(op);
  }
}

TEST_P(CustomAccuracy, AScalarThatIsNanGivesNan) {
  expect_within_bound(reglu(std::bit_cast<float>(0x7fffffff)), across_the_curve(1, 100));
}

TEST_P(CustomLayouts, GiveOneAnswer) {
  for (const Operation &op : {reglu(), swish_with_slope(), nested()}) {
    for (const int64_t cols : {1, 7, 64, 129, 2049}) {
      expect_same_as_dense_with(op, [&] { return view(3, cols, cols + 3, 1); });
      expect_same_as_dense_with(op, [&] { return view(3, cols, 2 * cols, 2, 1); });
      expect_same_as_dense_with(op, [&] { return view(5, cols, 1, 5); });
      std::vector<View> in_place(op.operands());
      std::ranges::generate(in_place, [&] { return view(1, cols, cols, 1); });
      in_place.back() = in_place[0];
      expect_same_as_dense(op, in_place);
    }
  }
}

TEST_P(CustomLayouts, ThatTheLibraryRefusesAreRefused) {
  const View row = view(1, 8, 8, 1);
  const View longer = view(1, 9, 9, 1);
  EXPECT_EQ(backend->run(reglu(), {row, longer, row}), SLUICE_ERROR_SHAPE_MISMATCH);
  EXPECT_EQ(backend->run(swish_with_slope(), {view(1, 8, 8, 1), row, row}), SLUICE_ERROR_OVERLAP);
}

TEST_P(CustomOnCpus, ShareALongCallAmongThreadsAndStream) {
  static int tasks;
  tasks = 0;
  const auto counting = [](void *, int64_t count, void (*task)(void *, int64_t), void *data) {
    for (int64_t i = 0; i < count; ++i, ++tasks) task(data, i);
  };
  check(sluice_context_set_parallel_for(backend->context(), 3, counting, nullptr));
  check(sluice_context_set_streaming_threshold(backend->context(), 0));
  for (const Operation &op : {reglu(), swish_with_slope(), nested()})
    expect_same_as_dense_with(op, [&] { return view(1, 100'001, 100'001, 1); });
  EXPECT_EQ(tasks, 9);
}

TEST(CustomOps, TakeTheContextsPrecision) {
  const auto backend = open_backend(cpu_target_names().back());
  const std::vector<Bits> inputs{consecutive(kF32.encode(-3), 1000, 999)};
  const Bits usual = backend->evaluate(swish_with_slope(), kF32, inputs)[0];
  check(sluice_context_set_precision(backend->context(), SLUICE_PRECISION_FAST));
  const Bits fast = backend->evaluate(swish_with_slope(), kF32, inputs)[0];
  EXPECT_NE(fast, usual);
  for (size_t i = 0; i < fast.size(); ++i)
    ASSERT_NEAR(kF32.decode(fast[i]) / kF32.decode(usual[i]), 1, 2e-4);
}

INSTANTIATE_TEST_SUITE_P(, CustomAccuracy, every_type_on(backend_names()), backend_test_name);
INSTANTIATE_TEST_SUITE_P(, CustomLayouts, every_type_on(backend_names()), backend_test_name);
INSTANTIATE_TEST_SUITE_P(, CustomOnCpus, every_type_on(cpu_target_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
