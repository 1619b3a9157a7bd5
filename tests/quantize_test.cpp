// SwiGLU with a quantised result: the codes and scales follow from the f32 SwiGLU. From f32 inputs
// they do so exactly, and from 16-bit ones within its relative error of 1e-4.
#include <bit>
#include <cmath>

#include "testbed/codes.h"
#include "testbed/gpu.h"
#include "tests/backend_test.h"
#include "tests/support/fused_call.h"

namespace sluice::testing {
namespace {

FusedCase in_groups(const ElementType &codes, const ElementType &scales, int64_t rows, int64_t cols,
                    int32_t group = SLUICE_WHOLE_ROW) {
  return {.result = codes, .rows = rows, .cols = cols, .scales = scales, .scaling = {group}};
}

// MXFP8, MXFP4 and NVFP4.
std::array<FusedCase, 3> block_formats(int64_t rows, int64_t cols, float global_scale = 1) {
  std::array formats{in_groups(kFp8, kE8m0, rows, cols, 32), in_groups(kFp4, kE8m0, rows, cols, 32),
                     in_groups(kFp4, kFp8, rows, cols, 16)};
  formats.back().scale = global_scale;
  return formats;
}

double value_of_scale(const ElementType &scales, uint32_t bits) {
  return scales.size == 4 ? kF32.decode(bits) : code_value(scales, bits);
}

// The value of the scale that a group should get.
double expected_scale(const FusedCase &c, const ElementType &scales, float given, float largest) {
  if (scales.dtype == SLUICE_F32)
    return dynamic_scale(c.result, largest, c.scaling.power_of_two != 0);
  return code_value(scales, scales.dtype == SLUICE_E8M0 ? e8m0_scale(c.result, largest)
                                                        : nearest_code(kFp8, given * largest / 6));
}

double expected_code(const FusedCase &c, float given, float scale, float y) {
  const bool is_nvfp4 = c.scales && c.scales->dtype == SLUICE_FP8_E4M3;
  const float steps = is_nvfp4 && scale == 0 ? y * 0 : (is_nvfp4 ? y * given : y) / scale;
  return code_value(c.result, nearest_code(c.result, steps));
}

class Quantize : public BackendTest {
 protected:
  FusedCall::Result run(const FusedCase &c, const Bits &gate, const Bits &up) {
    return FusedCall(*backend, type, c, gate, up).forward();
  }

  Bits in_f32(const FusedCase &c, Bits gate, Bits up) {
    for (Bits *input : {&gate, &up}) {
      for (uint32_t &bits : *input) bits = kF32.encode(type.decode(bits));
    }
    const FusedCase dense{kF32, c.all_rows(), c.cols, c.gating, c.weights};
    return FusedCall(*backend, kF32, dense, gate, up).forward().y;
  }

  void expect_to_follow_from_f32(const FusedCase &c, const Bits &gate, const Bits &up) {
    SCOPED_TRACE(c);
    const Bits y = in_f32(c, gate, up);
    const FusedCall::Result result = run(c, gate, up);
    for (int64_t group = 0; group < c.all_rows() * c.groups(); ++group) {
      const int64_t row = group / c.groups();
      if (!c.is_live(row)) continue;
      const int64_t first = row * c.cols + group % c.groups() * c.group_cols();
      const int64_t end = std::min(first + c.group_cols(), (row + 1) * c.cols);
      const float given = c.scale_for(row);
      float scale = given;
      if (const std::optional<ElementType> &scales = c.scales) {
        uint32_t largest = 0;
        for (int64_t i = first; i < end; ++i) largest = std::max(largest, y[i] & 0x7fffffff);
        scale = static_cast<float>(value_of_scale(*scales, result.scales[group]));
        ASSERT_TRUE(
            follows(scale, largest, [&](float v) { return expected_scale(c, *scales, given, v); }))
            << scale << " is not the scale of " << kF32.decode(largest) << " at " << first;
      }
      for (int64_t i = first; i < end; ++i) {
        ASSERT_TRUE(follows(code_value(c.result, result.y[i]), y[i],
                            [&](float v) { return expected_code(c, given, scale, v); }))
            << result.y[i] << " is not the code of " << kF32.decode(y[i]) << " / " << scale
            << " at " << i;
      }
    }
  }

  void expect_on_random_values(const FusedCase &c, double wild) {
    expect_to_follow_from_f32(c, random_values(type, c.all_rows() * c.cols, wild, random),
                              random_values(type, c.all_rows() * c.cols, wild, random));
  }

  // Whether `actual` is a monotonic function's result for a value as close to y as is promised.
  [[nodiscard]] bool follows(double actual, uint32_t y, const auto &function) const {
    const double error = type.size == 4 ? 0 : 1e-4;
    // An infinity may be a value that only just overflowed.
    const double nearer =
        function(static_cast<float>(std::clamp(kF32.decode(y), -0x1p128, 0x1p128) * (1 - error)));
    const double further = function(static_cast<float>(kF32.decode(y) * (1 + error)));
    return same(actual, nearer) || same(actual, further) ||
           (std::min(nearer, further) < actual && actual < std::max(nearer, further));
  }

  static bool same(double a, double b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  }

  // Every value of a 16-bit type. In f32, those of bf16 and the neighbours of each.
  [[nodiscard]] Bits around_every_tie() const {
    Bits values = consecutive(0, 1 << 16, type.size == 2 ? 1 : 1 << 16);
    for (size_t i = 0; type.size == 4 && i < 1 << 16; ++i)
      values.insert(values.end(), {values[i] - 1, values[i] + 1});
    return values;
  }

  int64_t below(int64_t end) { return static_cast<int64_t>(random() % end); }

  // Random experts, weights, gating and strides.
  void vary(FusedCase &c) {
    if (below(3) == 0)
      c.gating = below(2) == 0 ? sluice_gating_gpt_oss() : sluice_gating{-1, -2, 3, 1};
    for (int64_t experts = below(2) * below(4); experts > 0; --experts)
      c.counts.push_back(static_cast<int32_t>(below(c.rows + 1)));
    if (below(2) == 0) c.weights = random_values(kF32, c.all_rows(), 0, random);
    c.scales_by_expert = c.scale != 0 && below(2) == 0;
    if (c.scales) c.layout = static_cast<sluice_scale_layout>(below(3));
    c.input_step = 1 + below(2);
    c.result_step = 1 + below(4) / 3;
    c.gap = below(2) * below(20);
    c.transposed_scales = below(2) == 0;
  }
};

// silu(64) is 64 in f32, so with that scale the quotient is `up` itself.
TEST_P(Quantize, TheConversionIsExactAtEveryTie) {
  const Bits up = around_every_tie();
  for (const ElementType &format : {kFp8, kI8}) {
    expect_to_follow_from_f32({.result = format, .rows = 1, .cols = std::ssize(up), .scale = 64},
                              Bits(up.size(), type.encode(64)), up);
  }
}

// Each group starts with the largest code, which makes its scale a power of two.
TEST_P(Quantize, BlockCodesAreExactAtEveryTie) {
  for (FusedCase c : block_formats(1, 0)) {
    const double largest = c.result.dtype == SLUICE_FP8_E4M3 ? 448 : 6;
    Bits up;
    for (const uint32_t value : around_every_tie()) {
      if (up.size() % 16 == 0) up.push_back(type.encode(largest));
      if (const double size = std::abs(type.decode(value)); 0x1p-12 < size && size <= largest)
        up.push_back(value);
    }
    c.cols = std::ssize(up);
    expect_to_follow_from_f32(c, Bits(up.size(), type.encode(64)), up);
  }
}

// A row of one value is a group of its own, and its largest.
TEST_P(Quantize, BlockScalesAreExactAtEveryStep) {
  Bits up = around_every_tie();
  // The steps have at most six bits.
  const uint32_t rest = (1U << (type.mantissa_bits - 5)) - 1;
  std::erase_if(up, [&](uint32_t bits) {
    return ((bits + 1) & rest) > (type.size == 4 ? 2 : 1) || std::signbit(type.decode(bits));
  });
  for (const FusedCase &c : block_formats(std::ssize(up), 1, 0x1p-6F))
    expect_to_follow_from_f32(c, Bits(up.size(), type.encode(64)), up);
}

TEST_P(Quantize, RandomShapesLayoutsAndScalings) {
  for (int round = 0; round < 160; ++round) {
    FusedCase c{round % 2 == 0 ? kFp8 : kI8, 1 + below(below(2) == 0 ? 2 : 12),
                1 + below(below(6) == 0 ? 2500 : 300)};
    if (below(4) == 0) {
      c.scale = std::uniform_real_distribution<float>(0.001F, 0.3F)(random);
    } else {
      c.scales = kF32;
      c.scaling = {std::array{0, 32, 64, 128}[below(4)], static_cast<int32_t>(below(2))};
    }
    vary(c);
    expect_on_random_values(c, below(2) == 0 ? 0 : 0.004);
  }
}

TEST_P(Quantize, RandomShapesAndLayoutsOfBlocks) {
  for (int round = 0; round < 120; ++round) {
    const int64_t cols = (1 + below(below(8) == 0 ? 80 : 10)) * 32 - below(2) * below(32);
    const auto global_scale =
        static_cast<float>(std::exp(static_cast<double>(below(200)) / 10 - 10));
    FusedCase c = block_formats(1 + below(below(2) == 0 ? 2 : 20), cols, global_scale)[round % 3];
    if (c.scale == 0 && below(4) == 0) c.scaling.group = below(2) == 0 ? 64 : 128;
    vary(c);
    expect_on_random_values(c, below(2) == 0 ? 0 : 0.01);
  }
}

TEST_P(Quantize, ScalesFillSeveralTiles) {
  for (FusedCase c : block_formats(130, 160)) {
    c.layout = SLUICE_SCALES_TILED;
    c.counts = {130, 33};
    expect_on_random_values(c, 0);
  }
}

TEST_P(Quantize, RaggedGroupsAndWideRows) {
  FusedCase ragged = in_groups(kFp8, kF32, 3, 2880, 128);
  ragged.transposed_scales = true;
  expect_on_random_values(ragged, 0);
  for (const int64_t cols : {3072, 3073, 3103, 3104, 14336, 28672})
    expect_on_random_values(in_groups(kFp8, kF32, 2, cols), 0);
  FusedCase in_powers = in_groups(kI8, kF32, 2, 20001);
  in_powers.scaling.power_of_two = 1;
  expect_on_random_values(in_powers, 0.0001);
}

// On a CPU, the values of wide rows pass through the codes of later ones.
TEST_P(Quantize, ManyWideRows) {
  for (const int64_t cols : {3073, 3103, 4096}) {
    FusedCase c = in_groups(kFp8, kF32, 8, cols);
    c.counts = {7};
    c.weights = random_values(kF32, c.rows, 0, random);
    expect_on_random_values(c, 0);
    c = in_groups(kI8, kF32, 7, cols);
    c.gap = 1;
    expect_on_random_values(c, 0);
  }
}

TEST_P(Quantize, MoreRowsOrExpertsThanOneLaunchTakes) {
  if (!is_gpu(std::get<0>(GetParam())) || type.dtype != SLUICE_BF16)
    GTEST_SKIP() << "only a GPU has launches, and all types share them";
  if (std::getenv("SLUICE_TEST_EMULATED") != nullptr)
    GTEST_SKIP() << "it would take an emulator minutes";
  FusedCase tall = in_groups(kFp8, kE8m0, 2'200'001, 1, 32);
  tall.layout = SLUICE_SCALES_TILED;
  tall.counts = {2'150'000};
  FusedCase many = block_formats(1, 3).back();
  many.scales_by_expert = true;
  many.layout = SLUICE_SCALES_COLUMN_MAJOR;
  for (int expert = 0; expert < 65'540; ++expert) many.counts.push_back(expert % 3 == 0 ? 0 : 1);
  for (const FusedCase &c : {tall, many}) expect_on_random_values(c, 0);
}

TEST_P(Quantize, ThreadsChangeNothing) {
  if (is_gpu(std::get<0>(GetParam()))) GTEST_SKIP() << "a GPU context has no thread count";
  check(sluice_context_set_threads(backend->context(), 3));
  expect_on_random_values(in_groups(kFp8, kF32, 1, 150'001, 64), 0);
  expect_on_random_values(in_groups(kI8, kF32, 1500, 96), 0);
  expect_on_random_values(in_groups(kFp8, kF32, 25, 4099), 0);
  expect_on_random_values(in_groups(kFp8, kF32, 9999, 7), 0);
  FusedCase experts = block_formats(20, 2101).back();
  experts.counts = {20, 0, 13, 17};
  experts.layout = SLUICE_SCALES_COLUMN_MAJOR;
  expect_on_random_values(experts, 0);
}

TEST_P(Quantize, ZerosGetAPositiveScaleAndNonFiniteValuesShowInTheirs) {
  Bits gate(128, type.encode(1));
  std::fill_n(gate.begin(), 32, 0);
  gate[40] = type.encode(NAN);
  gate[70] = type.encode(INFINITY);
  const Bits up(128, type.encode(1));
  for (const ElementType &format : {kFp8, kI8}) {
    const auto [codes, scales] = run(in_groups(format, kF32, 1, 128, 32), gate, up);
    EXPECT_EQ(Bits(codes.begin(), codes.begin() + 32), Bits(32, 0));
    EXPECT_EQ(kF32.decode(scales[0]), 1e-10F / (format.dtype == SLUICE_I8 ? 127 : 448));
    EXPECT_TRUE(std::isnan(kF32.decode(scales[1])));
    EXPECT_EQ(codes[40] & 0x7f, format.dtype == SLUICE_I8 ? 0 : 0x7f);
    EXPECT_EQ(kF32.decode(scales[2]), INFINITY);
    EXPECT_EQ(code_value(format, codes[127]), format.dtype == SLUICE_I8 ? 127 : 448);
  }
  // silu(1) is 0.731.
  const auto [mxfp8, mxfp4, nvfp4] = block_formats(1, 128);
  EXPECT_EQ(run(mxfp8, gate, up).scales, Bits({0, 255, 254, 118}));
  EXPECT_EQ(run(mxfp4, gate, up).scales, Bits({0, 255, 254, 124}));
  EXPECT_EQ(run(nvfp4, gate, up).scales, Bits({0, 0, 0x7f, 0x20, 0x7e, 0x20, 0x20, 0x20}));
  for (const FusedCase &c : {mxfp8, mxfp4, nvfp4}) expect_to_follow_from_f32(c, gate, up);
}

INSTANTIATE_TEST_SUITE_P(, Quantize, every_type_on(backend_names()), backend_test_name);

TEST(QuantizeRefusals, NameTheCauseAndWriteNothing) {
  std::vector<float> values(200, 1);
  std::vector<int8_t> codes(200, 7);
  std::vector<float> scales(8, 7);
  const sluice_input x = sluice_dense_input(values.data(), SLUICE_F32, 2, 100);
  const sluice_output q = sluice_dense_output(codes.data(), SLUICE_I8, 2, 100);
  for (const float scale : {0.0F, -1.0F, INFINITY, NAN}) {
    EXPECT_EQ(sluice_swiglu_quantize_static(nullptr, x, x, nullptr, scale, q),
              SLUICE_ERROR_INVALID_SCALE);
  }
  EXPECT_EQ(sluice_swiglu_quantize_static(nullptr, x, x, nullptr, 1,
                                          sluice_dense_output(codes.data(), SLUICE_U8, 2, 100)),
            SLUICE_ERROR_UNSUPPORTED_DTYPE);
  EXPECT_EQ(sluice_swiglu_quantize_static(nullptr, x, x, nullptr, 1,
                                          sluice_dense_output(values.data(), SLUICE_I8, 2, 100)),
            SLUICE_ERROR_OVERLAP);
  const auto dynamic = [&](int32_t group, float *data, sluice_dtype dtype, int64_t cols) {
    return sluice_swiglu_quantize_dynamic(nullptr, x, x, nullptr, {group, 0}, q,
                                          sluice_dense_output(data, dtype, 2, cols));
  };
  EXPECT_EQ(dynamic(48, scales.data(), SLUICE_F32, 3), SLUICE_ERROR_INVALID_GROUP);
  EXPECT_EQ(dynamic(32, scales.data(), SLUICE_F32, 3), SLUICE_ERROR_SCALES_TENSOR);
  EXPECT_EQ(dynamic(32, scales.data(), SLUICE_F16, 4), SLUICE_ERROR_SCALES_TENSOR);
  EXPECT_EQ(dynamic(32, nullptr, SLUICE_F32, 4), SLUICE_ERROR_NULL_POINTER);
  EXPECT_EQ(dynamic(32, values.data(), SLUICE_F32, 4), SLUICE_ERROR_OVERLAP);
  EXPECT_EQ(codes, std::vector<int8_t>(200, 7));
  EXPECT_EQ(scales, std::vector<float>(8, 7));
}

}  // namespace
}  // namespace sluice::testing
