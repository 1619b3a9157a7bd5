// Each bad option of the fused SwiGLU gets a status that names it, and nothing is written.
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <sluice/sluice.hpp>

namespace sluice::testing {
namespace {

constexpr int kRows = 6;
constexpr int kCols = 64;

class FusedRefusal : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(result, std::vector<float>(result.size(), 7));
    EXPECT_EQ(scales, std::vector<float>(scales.size(), 7));
  }

  sluice_status forward(sluice_dtype dtype, const sluice_swiglu_options &options) {
    return sluice_fused_swiglu(nullptr, x, x, &options, y(dtype));
  }
  sluice_status backward(const sluice_swiglu_options &options, const sluice_output *dweights) {
    return sluice_fused_swiglu_backward(nullptr, x, x, &options, x, y(SLUICE_F32),
                                        scales_of(SLUICE_F32, kRows, kCols), dweights);
  }

  sluice_output y(sluice_dtype dtype) {
    return sluice_dense_output(result.data(), dtype, kRows,
                               dtype == SLUICE_FP4_E2M1X2 ? kCols / 2 : kCols);
  }
  sluice_output scales_of(sluice_dtype dtype, int64_t rows, int64_t cols) {
    return sluice_dense_output(scales.data(), dtype, rows, cols);
  }
  sluice_input floats(int64_t rows, int64_t cols = 1, sluice_dtype dtype = SLUICE_F32) {
    return sluice_dense_input(values.data(), dtype, rows, cols);
  }
  sluice_input counts_of(int64_t experts, sluice_dtype dtype = SLUICE_I32) {
    return sluice_dense_input(counts.data(), dtype, experts, 1);
  }

  std::vector<float> values = std::vector<float>(size_t{kRows} * kCols, 1);
  std::vector<float> result = std::vector<float>(values.size(), 7);
  std::vector<float> scales = result;
  std::array<int32_t, 4> counts{1, 1, 1, 1};
  const sluice_input x = floats(kRows, kCols);
};

TEST_F(FusedRefusal, OfWeights) {
  for (const sluice_input &weights :
       {floats(kRows - 1), floats(1, kRows), floats(kRows, 1, SLUICE_BF16)})
    EXPECT_EQ(forward(SLUICE_F32, {.weights = weights}), SLUICE_ERROR_WEIGHTS_TENSOR);
  EXPECT_EQ(forward(SLUICE_F32, {.weights = {.data = values.data(), .rows = kRows, .cols = 1}}),
            SLUICE_ERROR_UNKNOWN_DTYPE);
  EXPECT_EQ(forward(SLUICE_F32, {.weights = sluice_dense_input(nullptr, SLUICE_F32, kRows, 1)}),
            SLUICE_ERROR_NULL_POINTER);
  EXPECT_EQ(
      forward(SLUICE_F32, {.weights = sluice_dense_input(result.data(), SLUICE_F32, kRows, 1)}),
      SLUICE_ERROR_OVERLAP);
}

TEST_F(FusedRefusal, OfTheWeightsGradient) {
  std::array<float, kRows> memory{};
  const sluice_output dweights = sluice_dense_output(memory.data(), SLUICE_F32, kRows, 1);
  const sluice_output too_short = sluice_dense_output(memory.data(), SLUICE_F32, 1, 1);
  EXPECT_EQ(backward({.weights = floats(kRows)}, nullptr), SLUICE_ERROR_WEIGHTS_TENSOR);
  EXPECT_EQ(backward({.weights = floats(kRows)}, &too_short), SLUICE_ERROR_WEIGHTS_TENSOR);
  EXPECT_EQ(backward({.weights = sluice_as_input(dweights)}, &dweights), SLUICE_ERROR_OVERLAP);
  EXPECT_EQ(backward({}, &dweights), SLUICE_ERROR_UNUSED_OPTION);
  EXPECT_EQ(backward({.scale = 1}, nullptr), SLUICE_ERROR_UNUSED_OPTION);
}

TEST_F(FusedRefusal, OfCounts) {
  for (const sluice_input &given : {counts_of(4), counts_of(0), counts_of(2, SLUICE_F32)})
    EXPECT_EQ(forward(SLUICE_F32, {.counts = given}), SLUICE_ERROR_COUNTS_TENSOR);
  counts[1] = 4;
  EXPECT_EQ(forward(SLUICE_F32, {.counts = counts_of(2)}), SLUICE_ERROR_INVALID_COUNT);
  EXPECT_EQ(backward({.counts = counts_of(2)}, nullptr), SLUICE_ERROR_INVALID_COUNT);
}

TEST_F(FusedRefusal, OfGivenScales) {
  EXPECT_EQ(forward(SLUICE_FP8_E4M3, {}), SLUICE_ERROR_INVALID_SCALE);
  EXPECT_EQ(forward(SLUICE_F16, {.scale = 1}), SLUICE_ERROR_UNUSED_OPTION);
  EXPECT_EQ(forward(SLUICE_I8, {.scale = 1, .scale_tensor = floats(1)}),
            SLUICE_ERROR_UNUSED_OPTION);
  EXPECT_EQ(forward(SLUICE_I8, {.counts = counts_of(2), .scale_tensor = floats(3)}),
            SLUICE_ERROR_SCALES_TENSOR);
  values[1] = NAN;
  EXPECT_EQ(forward(SLUICE_I8, {.counts = counts_of(2), .scale_tensor = floats(2)}),
            SLUICE_ERROR_INVALID_SCALE);
}

TEST_F(FusedRefusal, OfFormats) {
  const sluice_output e8m0 = scales_of(SLUICE_E8M0, kRows, 2);
  const sluice_output e4m3 = scales_of(SLUICE_FP8_E4M3, kRows, 4);
  EXPECT_EQ(forward(SLUICE_FP4_E2M1X2, {}), SLUICE_ERROR_SCALES_TENSOR);
  EXPECT_EQ(forward(SLUICE_I8, {.scales = e8m0, .scaling = {32}}), SLUICE_ERROR_SCALES_TENSOR);
  EXPECT_EQ(forward(SLUICE_BF16, {.scales = e8m0, .scaling = {32}}),
            SLUICE_ERROR_UNSUPPORTED_DTYPE);
  EXPECT_EQ(forward(SLUICE_E8M0, {.scale = 1}), SLUICE_ERROR_UNSUPPORTED_DTYPE);
  EXPECT_EQ(forward(SLUICE_FP8_E4M3, {.scales = e8m0}), SLUICE_ERROR_INVALID_GROUP);
  EXPECT_EQ(forward(SLUICE_FP8_E4M3, {.scale = 1, .scales = e8m0, .scaling = {32}}),
            SLUICE_ERROR_UNUSED_OPTION);
  EXPECT_EQ(forward(SLUICE_FP8_E4M3, {.scale = 1, .scaling = {32}}), SLUICE_ERROR_UNUSED_OPTION);
  EXPECT_EQ(forward(SLUICE_FP4_E2M1X2, {.scale = 1, .scales = e4m3, .scaling = {32}}),
            SLUICE_ERROR_INVALID_GROUP);
  EXPECT_EQ(forward(SLUICE_FP4_E2M1X2, {.scales = e4m3, .scaling = {16}}),
            SLUICE_ERROR_INVALID_SCALE);
}

TEST_F(FusedRefusal, OfScaleLayouts) {
  const auto laid_out = [&](int layout, int64_t length) {
    sluice_swiglu_options options{.scales = scales_of(SLUICE_E8M0, 1, length), .scaling = {32}};
    std::memcpy(&options.scale_layout, &layout, sizeof layout);
    return forward(SLUICE_FP8_E4M3, options);
  };
  EXPECT_EQ(laid_out(3, 512), SLUICE_ERROR_SCALE_LAYOUT);
  EXPECT_EQ(laid_out(SLUICE_SCALES_TILED, 511), SLUICE_ERROR_SCALES_TENSOR);
  EXPECT_EQ(laid_out(SLUICE_SCALES_COLUMN_MAJOR, 24), SLUICE_ERROR_SCALES_TENSOR);
}

TEST(ScalesLength, CountsThePadding) {
  EXPECT_EQ(scales_length<e8m0>(SLUICE_SCALES_ROW_MAJOR, 5, 3), 15);
  EXPECT_EQ(scales_length<e8m0>(SLUICE_SCALES_COLUMN_MAJOR, 5, 3), 32);
  EXPECT_EQ(scales_length<float>(SLUICE_SCALES_COLUMN_MAJOR, 5, 3), 24);
  EXPECT_EQ(scales_length<fp8>(SLUICE_SCALES_TILED, 129, 5), 2048);
  EXPECT_THROW(scales_length<fp8>(SLUICE_SCALES_TILED, INT64_MAX, 5), Error);
  EXPECT_THROW(scales_length<bf16>(SLUICE_SCALES_TILED, 1, 1), Error);
}

}  // namespace
}  // namespace sluice::testing
