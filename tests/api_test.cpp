// Contexts, statuses, view constructors and the C++ wrapper.
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>
#include <sluice/sluice.hpp>

#include "testbed/backend.h"

namespace sluice {
namespace {

constexpr float kSiluOfOne = 0.7310585786F;

TEST(Status, EachHasItsOwnMessage) {
  std::set<std::string> messages;
  for (int status = SLUICE_OK; status <= SLUICE_ERROR_NO_COMPILER; ++status) {
    EXPECT_TRUE(messages.insert(sluice_status_message(static_cast<sluice_status>(status))).second);
  }
  EXPECT_FALSE(messages.contains("not a Sluice status"));
}

TEST(Context, KeepsItsTargetWhenANameIsRefused) {
  Context context;
  const std::string last = testing::cpu_target_names().back();
  context.set_target(last.c_str());
  EXPECT_EQ(sluice_context_set_target(context.get(), "avx1024"), SLUICE_ERROR_UNKNOWN_TARGET);
  EXPECT_EQ(target(context), last);
  context.set_target(nullptr);
  EXPECT_STREQ(target(context), target());
}

TEST(Context, RefusesNullPointers) {
  EXPECT_EQ(sluice_context_create(nullptr), SLUICE_ERROR_NULL_POINTER);
  EXPECT_EQ(sluice_context_set_target(nullptr, "avx2"), SLUICE_ERROR_NULL_POINTER);
  EXPECT_EQ(sluice_context_set_streaming_threshold(nullptr, 0), SLUICE_ERROR_NULL_POINTER);
  EXPECT_EQ(sluice_context_target(nullptr, nullptr), SLUICE_ERROR_NULL_POINTER);
  sluice_context_destroy(nullptr);
}

TEST(Context, TheDefaultIsTheFirstTargetThatRuns) {
  if (std::getenv("SLUICE_TARGET") != nullptr) GTEST_SKIP() << "SLUICE_TARGET sets the default";
  const Context context;
  const auto names = testing::cpu_target_names();
  const auto first = std::ranges::find_if(names, [&](const std::string &name) {
    return sluice_context_set_target(context.get(), name.c_str()) == SLUICE_OK;
  });
  ASSERT_NE(first, names.end());
  EXPECT_EQ(target(), *first);
}

TEST(Views, AnOverlapOfPartOfAnElementIsRefused) {
  std::array<std::byte, 64> bytes{};
  const sluice_input x{bytes.data(), SLUICE_F32, 1, 4, 0, 2, 0};
  for (const int distance : {1, 3, 5, 7}) {
    EXPECT_EQ(sluice_silu(nullptr, x, {&bytes[distance], SLUICE_F32, 1, 4, 0, 2, 0}),
              SLUICE_ERROR_OVERLAP);
  }
}

TEST(Views, ConstructorsDescribeEachHalf) {
  const auto steps = [](const auto &view) {
    return std::array{view.rows, view.cols, view.row_stride, view.col_stride, view.offset};
  };
  using Steps = std::array<int64_t, 5>;
  EXPECT_EQ(steps(sluice_dense_input(nullptr, SLUICE_F16, 2, 3)), (Steps{2, 3, 3, 1, 0}));
  EXPECT_EQ(steps(sluice_packed_input(nullptr, SLUICE_F16, 2, 3, SLUICE_FIRST)),
            (Steps{2, 3, 6, 1, 0}));
  EXPECT_EQ(steps(sluice_packed_output(nullptr, SLUICE_F16, 2, 3, SLUICE_SECOND)),
            (Steps{2, 3, 6, 1, 3}));
  EXPECT_EQ(steps(sluice_interleaved_output(nullptr, SLUICE_F16, 2, 3, SLUICE_FIRST)),
            (Steps{2, 3, 6, 2, 0}));
  EXPECT_EQ(steps(sluice_interleaved_input(nullptr, SLUICE_F16, 2, 3, SLUICE_SECOND)),
            (Steps{2, 3, 6, 2, 1}));
}

TEST(Wrapper, TakesContainersAndSpans) {
  const std::vector<float> x{0, 1};
  std::array<float, 2> y{};
  silu(x, y);
  EXPECT_FLOAT_EQ(y[1], kSiluOfOne);
  swish(std::span(x), 0, std::span(y), Context());
  EXPECT_FLOAT_EQ(y[1], 0.5F);
  swiglu(x, y, y);
  EXPECT_FLOAT_EQ(y[1], kSiluOfOne / 2);
}

TEST(Wrapper, DeducesSixteenBitTypes) {
  std::vector<bf16> brain{{0x3f80}};
  std::vector<f16> half{{0x3c00}};
  silu(brain, brain);
  silu(half, half);
  EXPECT_EQ(brain[0].bits, testing::kBF16.encode(kSiluOfOne));
  EXPECT_EQ(half[0].bits, testing::kF16.encode(kSiluOfOne));
}

TEST(Wrapper, SplitsPackedAndInterleavedTensors) {
  const std::vector<float> both{1, 1, 2, 3, 1, 9, 4, 5};
  std::vector<float> y(4);
  const auto [gate, up] = packed(both, 2);
  swiglu(gate, up, matrix(y, 2));
  EXPECT_FLOAT_EQ(y[1], kSiluOfOne * 3);
  EXPECT_FLOAT_EQ(y[2], kSiluOfOne * 4);
  const auto [even, odd] = interleaved(both, 2);
  swiglu(even, odd, {1, 7, 7, 0}, matrix(y, 2));
  EXPECT_FLOAT_EQ(y[2], kSiluOfOne * 7);
}

TEST(Wrapper, ComputesGradients) {
  const std::vector<float> zero{0, 0};
  const std::vector<float> two{2, 2};
  std::vector<float> first(2);
  std::vector<float> second(2);
  silu_backward(zero, two, first);
  swish_backward(two, 0, two, second);
  EXPECT_EQ(first, second);
  swiglu_backward(zero, two, two, first, second);
  EXPECT_EQ(first, two);
  EXPECT_EQ(second, zero);
  learnable_swish(two, zero, first);
  EXPECT_FLOAT_EQ(first[1], 1);
  std::array<float, 1> dbeta{};
  learnable_swish_backward(two, std::array{0.0F}, two, first, dbeta);
  EXPECT_FLOAT_EQ(dbeta[0], 4);
}

// silu(64) is 64 in f32, and its slope is 1.
TEST(Wrapper, TakesTheOptionsOfExperts) {
  const std::vector<float> values(4, 64);
  const std::vector<float> weights{0.5F, 2, 4, 8};
  const std::vector<int32_t> counts{1, 2};
  const auto x = matrix(values, 1);
  const SwigluOptions options = SwigluOptions().weights(weights).counts(counts);
  std::vector<float> y(4);
  fused_swiglu(x, x, options, matrix(y, 1));
  EXPECT_EQ(y, std::vector<float>({2048, 0, 16384, 32768}));

  std::vector<float> dup(4);
  std::vector<float> dweights(4);
  fused_swiglu_backward(x, x, options, x, matrix(y, 1), matrix(dup, 1), dweights);
  EXPECT_EQ(dweights, std::vector<float>({0x1p18F, 0, 0x1p18F, 0x1p18F}));
  fused_swiglu_backward(x, x, SwigluOptions().counts(counts), x, matrix(y, 1), matrix(dup, 1));
  EXPECT_EQ(dup, std::vector<float>({4096, 0, 4096, 4096}));

  std::vector<int8_t> codes(4);
  const std::array<float, 2> scales{1024, 4096};
  fused_swiglu(x, x, SwigluOptions(options).scale(scales), matrix(codes, 1));
  EXPECT_EQ(codes, std::vector<int8_t>({2, 0, 4, 8}));
}

TEST(Wrapper, ThrowsTheStatus) {
  std::vector<float> three(3);
  std::vector<float> four(4);
  try {
    silu(three, four);
    FAIL() << "accepted different lengths";
  } catch (const Error &error) {
    EXPECT_EQ(error.status(), SLUICE_ERROR_SHAPE_MISMATCH);
  }
  EXPECT_THROW(matrix(three, 2), Error);
  EXPECT_THROW(matrix(three, 0), Error);
  EXPECT_THROW(packed(four, 4), Error);
}

}  // namespace
}  // namespace sluice
