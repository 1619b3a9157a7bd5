// SwiGLU with a quantised result: the codes and scales follow from the f32 SwiGLU. From f32 inputs
// they do so exactly, and from 16-bit ones within its relative error of 1e-4.
#include <bit>
#include <cmath>

#include "testbed/codes.h"
#include "testbed/gpu.h"
#include "tests/backend_test.h"

namespace sluice::testing {
namespace {

struct Case {
  ElementType format;
  int64_t rows, cols;
  float scale = 0;  // if not 0, a static one
  sluice_scaling scaling{};
  sluice_gating gating = sluice_gating_default();
  int64_t input_step = 1, code_step = 1, gap = 0;
  bool transposed_scales = false;
};

class Quantize : public BackendTest {
 protected:
  struct Result {
    Bits codes;
    std::vector<float> scales;
  };

  static int64_t width_of(const Case &c) { return c.scaling.group == 0 ? c.cols : c.scaling.group; }

  Result run(const Case &c, const Bits &gate, const Bits &up) {
    // Gate and up are interleaved if their step is 2, and otherwise packed.
    Buffer inputs(type, c.rows * 2 * c.cols);
    const View gates{&inputs, c.rows, c.cols, 2 * c.cols, c.input_step, 0};
    View ups = gates;
    ups.offset = c.input_step == 2 ? 1 : c.cols;
    Buffer codes(c.format, c.rows * (c.cols * c.code_step + c.gap));
    const View q{&codes, c.rows, c.cols, c.cols * c.code_step + c.gap, c.code_step, 0};
    const int64_t groups = (c.cols + width_of(c) - 1) / width_of(c);
    Buffer scales(kF32, c.rows * groups);
    const View s{
        &scales, c.rows, groups, c.transposed_scales ? 1 : groups, c.transposed_scales ? c.rows : 1,
        0};
    for (int64_t i = 0; i < c.rows * c.cols; ++i) {
      inputs.set(gates.index(i / c.cols, i % c.cols), gate[i]);
      inputs.set(ups.index(i / c.cols, i % c.cols), up[i]);
    }
    const Operation op{.call = [&](const sluice_context *context, auto v) {
      const sluice_input g = sluice_as_input(v[0]);
      const sluice_input u = sluice_as_input(v[1]);
      return c.scale != 0
                 ? sluice_swiglu_quantize_static(context, g, u, &c.gating, c.scale, v[2])
                 : sluice_swiglu_quantize_dynamic(context, g, u, &c.gating, c.scaling, v[2], v[3]);
    }};
    check(backend->run(op, {gates, ups, q, s}));

    Result result;
    for (int64_t i = 0; i < c.rows * c.cols; ++i) {
      const int64_t index = q.index(i / c.cols, i % c.cols);
      result.codes.push_back(codes.get(index));
      codes.set(index, 0);
    }
    for (int64_t i = 0; i < codes.count; ++i)
      EXPECT_EQ(codes.get(i), 0) << "written outside the view";
    for (int64_t i = 0; i < scales.count; ++i) {
      result.scales.push_back(std::bit_cast<float>(scales.get(s.index(i / groups, i % groups))));
    }
    return result;
  }

  void expect_to_follow_from_f32(const Case &c, const Bits &gate, const Bits &up) {
    SCOPED_TRACE(::testing::Message() << c.format.name << " " << c.rows << " x " << c.cols
                                      << " in groups of " << c.scaling.group);
    std::vector<Bits> widened{gate, up};
    for (Bits &input : widened) {
      for (uint32_t &bits : input) bits = kF32.encode(type.decode(bits));
    }
    const Bits y = backend->evaluate(swiglu("", c.gating), kF32, widened)[0];
    const Result result = run(c, gate, up);
    auto next_scale = result.scales.begin();
    for (int64_t first = 0; first < c.rows * c.cols;) {
      const int64_t end = first + std::min(width_of(c), c.cols - first % c.cols);
      uint32_t largest = 0;
      for (int64_t i = first; i < end; ++i) largest = std::max(largest, y[i] & 0x7fffffff);
      const float scale = c.scale != 0 ? c.scale : *next_scale++;
      const auto scale_of = [&](float value) {
        return dynamic_scale(c.format, value, c.scaling.power_of_two != 0);
      };
      ASSERT_TRUE(c.scale != 0 || follows(scale, std::bit_cast<float>(largest), scale_of))
          << scale << " is not the scale of " << std::bit_cast<float>(largest) << " at " << first;
      for (; first < end; ++first) {
        const auto code_of = [&](float value) {
          return code_value(c.format, nearest_code(c.format, value / scale));
        };
        ASSERT_TRUE(follows(code_value(c.format, result.codes[first]),
                            std::bit_cast<float>(y[first]), code_of))
            << result.codes[first] << " is not the code of " << kF32.decode(y[first]) << " / "
            << scale;
      }
    }
  }

  void expect_on_random_values(const Case &c, double wild) {
    expect_to_follow_from_f32(c, random_values(type, c.rows * c.cols, wild, random),
                              random_values(type, c.rows * c.cols, wild, random));
  }

  // Whether `actual` is a monotonic function's result for a value as close to y as is promised.
  [[nodiscard]] bool follows(double actual, float y, const auto &function) const {
    const double error = type.size == 4 ? 0 : 1e-4;
    const double nearer = function(static_cast<float>(y * (1 - error)));
    const double further = function(static_cast<float>(y * (1 + error)));
    return same(actual, nearer) || same(actual, further) ||
           (std::min(nearer, further) < actual && actual < std::max(nearer, further));
  }

  static bool same(double a, double b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  }
};

TEST_P(Quantize, TheConversionIsExactAtEveryTie) {
  // silu(64) is 64 in f32, so with that scale the quotient is `up` itself.
  Bits up = consecutive(0, 1 << 16, type.size == 2 ? 1 : 1 << 16);
  for (size_t i = 0; type.size == 4 && i < 1 << 16; ++i)
    up.insert(up.end(), {up[i] - 1, up[i] + 1});
  for (const ElementType &format : {kFp8, kI8}) {
    expect_to_follow_from_f32({format, 1, std::ssize(up), 64}, Bits(up.size(), type.encode(64)),
                              up);
  }
}

TEST_P(Quantize, RandomShapesLayoutsAndScalings) {
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
  for (int round = 0; round < 160; ++round) {
    Case c{round % 2 == 0 ? kFp8 : kI8, 1 + below(below(2) == 0 ? 2 : 12),
           1 + below(below(6) == 0 ? 2500 : 300)};
    if (below(4) == 0) c.scale = std::uniform_real_distribution<float>(0.001F, 0.3F)(random);
    c.scaling = {std::array{0, 32, 64, 128}[below(4)], static_cast<int32_t>(below(2))};
    if (below(3) == 0)
      c.gating = below(2) == 0 ? sluice_gating_gpt_oss() : sluice_gating{-1, -2, 3, 1};
    c.input_step = 1 + below(2);
    c.code_step = 1 + below(4) / 3;
    c.gap = below(2) * below(20);
    c.transposed_scales = below(2) == 0;
    expect_on_random_values(c, below(2) == 0 ? 0 : 0.004);
  }
}

TEST_P(Quantize, RaggedGroupsAndWideRows) {
  expect_on_random_values(
      {.format = kFp8, .rows = 3, .cols = 2880, .scaling = {128}, .transposed_scales = true}, 0);
  for (const int64_t cols : {3072, 3073, 3103, 3104, 14336, 28672})
    expect_on_random_values({kFp8, 2, cols}, 0);
  expect_on_random_values({.format = kI8, .rows = 2, .cols = 20001, .scaling = {0, 1}}, 0.0001);
}

// On a CPU, the values of wide rows pass through the codes of later ones.
TEST_P(Quantize, ManyWideRows) {
  for (const int64_t cols : {3073, 3103, 4096}) {
    expect_on_random_values({kFp8, 7, cols}, 0);
    expect_on_random_values({.format = kI8, .rows = 7, .cols = cols, .gap = 1}, 0);
  }
}

TEST_P(Quantize, ThreadsChangeNothing) {
  if (is_gpu(std::get<0>(GetParam()))) GTEST_SKIP() << "a GPU context has no thread count";
  check(sluice_context_set_threads(backend->context(), 3));
  expect_on_random_values({.format = kFp8, .rows = 1, .cols = 150'001, .scaling = {64}}, 0);
  expect_on_random_values({kI8, 1500, 96}, 0);
  expect_on_random_values({kFp8, 25, 4099}, 0);
  expect_on_random_values({kFp8, 9999, 7}, 0);
}

TEST_P(Quantize, ZerosGetAPositiveScaleAndNonFiniteValuesShowInTheirs) {
  Bits gate(128, type.encode(1));
  std::fill_n(gate.begin(), 32, 0);
  gate[40] = type.encode(NAN);
  gate[70] = type.encode(INFINITY);
  for (const ElementType &format : {kFp8, kI8}) {
    const Result result = run({.format = format, .rows = 1, .cols = 128, .scaling = {32}}, gate,
                              Bits(128, type.encode(1)));
    EXPECT_EQ(Bits(result.codes.begin(), result.codes.begin() + 32), Bits(32, 0));
    EXPECT_EQ(result.scales[0], 1e-10F / (format.dtype == SLUICE_I8 ? 127 : 448));
    EXPECT_TRUE(std::isnan(result.scales[1]));
    EXPECT_EQ(result.codes[40] & 0x7f, format.dtype == SLUICE_I8 ? 0 : 0x7f);
    EXPECT_EQ(result.scales[2], INFINITY);
    EXPECT_EQ(code_value(format, result.codes[127]), format.dtype == SLUICE_I8 ? 127 : 448);
  }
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
