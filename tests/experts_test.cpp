// Row counts, routing weights and 16-bit results of f32 inputs.
#include <cfloat>
#include <cmath>

#include "testbed/gpu.h"
#include "tests/backend_test.h"
#include "tests/support/fused_call.h"

namespace sluice::testing {
namespace {

constexpr sluice_gating kOddGating{-1, -2, 3, 1};

class Experts : public BackendTest {
 protected:
  int64_t below(int64_t end) { return static_cast<int64_t>(random() % end); }

  [[nodiscard]] bool is_on_gpu() const { return is_gpu(std::get<0>(GetParam())); }

  // Gate, up and dy.
  std::vector<Bits> inputs_for(const FusedCase &c, double wild) {
    std::vector<Bits> inputs(3);
    for (Bits &input : inputs) input = random_values(type, c.all_rows() * c.cols, wild, random);
    return inputs;
  }

  // y, dgate, dup and dweights, with each NaN the same.
  std::vector<Bits> results(const FusedCase &c, const std::vector<Bits> &inputs) {
    FusedCall call(*backend, type, c, inputs[0], inputs[1]);
    auto [dgate, dup, dweights] = call.backward(inputs[2]);
    std::vector<Bits> all{call.forward().y, dgate, dup, dweights};
    for (int k = 0; const ElementType &stored : {c.result, type, type, kF32}) {
      std::ranges::replace_if(
          all[k++], [&](uint32_t bits) { return std::isnan(stored.decode(bits)); },
          stored.encode(NAN));
    }
    return all;
  }

  void expect_same_as_dense(const FusedCase &c) {
    SCOPED_TRACE(c);
    const std::vector<Bits> inputs = inputs_for(c, 0.002);
    std::vector<Bits> expected =
        results({c.result, c.all_rows(), c.cols, c.gating, c.weights}, inputs);
    for (Bits &bits : expected) {
      const int64_t cols = std::ssize(bits) / c.all_rows();
      for (int64_t row = 0; row < c.all_rows(); ++row) {
        if (!c.is_live(row)) std::fill_n(bits.begin() + row * cols, cols, 0);
      }
    }
    const std::vector<Bits> actual = results(c, inputs);
    for (size_t k = 0; k < actual.size(); ++k) ASSERT_EQ(actual[k], expected[k]) << "output " << k;
  }

  // A weight costs f32 one more ULP, and has the allowances for underflow in docs/accuracy.md.
  void expect_within_bounds(const FusedCase &c, const std::vector<Bits> &inputs) {
    SCOPED_TRACE(c);
    const std::vector<Bits> outputs = results(c, inputs);
    const Operation forward = swiglu("", c.gating);
    const Operation backward = swiglu_backward("", c.gating);
    for (size_t i = 0; i < inputs[0].size(); ++i) {
      const double weight = c.weights.empty() ? 1 : kF32.decode(c.weights[i / c.cols]);
      const std::array x{type.decode(inputs[0][i]), type.decode(inputs[1][i]),
                         type.decode(inputs[2][i])};
      const double factor =
          std::min<double>(std::abs(x[1]), c.gating.up_limit) + std::abs(c.gating.up_offset);
      const std::array later_factors{factor, factor * std::abs(x[2]), std::abs(x[2])};
      for (int k = 0; k < 3; ++k) {
        const Operation &op = k == 0 ? forward : backward;
        const ElementType &stored = k == 0 ? c.result : type;
        Exact exact = op.exact(x, k - 1);
        exact.value *= weight;
        if (exact.magnitude) *exact.magnitude *= std::abs(weight);
        if (exact.multiplier != 0) exact.multiplier *= std::abs(weight);
        if (std::abs(exact.magnitude.value_or(exact.value)) <= FLT_MIN * later_factors[k] &&
            weight != 0)
          exact.multiplier = std::max(exact.multiplier, later_factors[k]);
        if (k == 1 && factor * std::abs(x[2]) < FLT_MIN) exact.multiplier += std::abs(weight);
        const double bound = op.bound(stored) + (stored.size == 4 ? 1 : 0);
        ASSERT_LE(ulp_error(stored, stored.decode(outputs[k][i]), exact), bound)
            << "output " << k << " of " << x[0] << ", " << x[1] << ", " << x[2] << " and weight "
            << weight << " is " << stored.decode(outputs[k][i]) << ", exactly " << exact.value;
      }
    }
  }
};

TEST_P(Experts, LiveRowsHaveTheBitsOfADenseCall) {
  for (int round = 0; round < 100; ++round) {
    FusedCase c{type, 1 + below(below(2) == 0 ? 3 : 12), 1 + below(below(3) == 0 ? 600 : 70)};
    if (below(2) == 0) c.cols = (c.cols + 15) / 16 * 16;
    if (type.size == 4 && below(2) == 0) c.result = below(2) == 0 ? kF16 : kBF16;
    if (below(3) == 0) c.gating = below(2) == 0 ? sluice_gating_gpt_oss() : kOddGating;
    for (int64_t experts = below(5); experts > 0; --experts)
      c.counts.push_back(static_cast<int32_t>(below(c.rows + 1)));
    if (below(3) != 0) c.weights = random_values(kF32, c.all_rows(), 0.02, random);
    c.input_step = 1 + below(3);
    c.result_step = 1 + below(4) / 3;
    c.gap = below(2) * below(20);
    expect_same_as_dense(c);
  }
}

TEST_P(Experts, ThreadsAndStreamingChangeNothing) {
  if (is_on_gpu()) GTEST_SKIP() << "a GPU context has neither setting";
  for (FusedCase c : {FusedCase{.result = type, .rows = 40, .cols = 1088, .counts = {40, 0, 7, 31}},
                      FusedCase{type, 1, 70'001}, FusedCase{type, 9999, 7}}) {
    c.weights = random_values(kF32, c.all_rows(), 0, random);
    const std::vector<Bits> inputs = inputs_for(c, 0);
    check(sluice_context_set_threads(backend->context(), 1));
    check(sluice_context_set_streaming_threshold(backend->context(), SIZE_MAX));
    const std::vector<Bits> expected = results(c, inputs);
    check(sluice_context_set_threads(backend->context(), 3));
    check(sluice_context_set_streaming_threshold(backend->context(), 0));
    EXPECT_TRUE(results(c, inputs) == expected) << c;
  }
}

TEST_P(Experts, WeightedResultsAndGradientsAreWithinBounds) {
  for (const sluice_gating &gating :
       {sluice_gating_default(), sluice_gating_gpt_oss(), kOddGating}) {
    for (const double wild : {0.0, 0.3}) {
      FusedCase c{type, 200, 128, gating, random_values(kF32, 200, wild, random)};
      expect_within_bounds(c, inputs_for(c, wild));
    }
  }
}

TEST_P(Experts, NoOrderOfTheFactorsOverflowsEarly) {
  const std::array sizes{0x1p-100, 0x1p-14, 1.0, 0x1p15, 0x1p41, 0x1p100, double{FLT_MAX} / 1.01};
  FusedCase c{type, std::ssize(sizes), std::ssize(sizes) * std::ssize(sizes) * std::ssize(sizes)};
  std::vector<Bits> inputs(3);
  for (const double weight : sizes) {
    c.weights.push_back(kF32.encode(weight));
    for (int64_t col = 0; col < c.cols; ++col) {
      for (int64_t digits = col; Bits &input : inputs) {
        input.push_back(type.encode(sizes[digits % std::ssize(sizes)]));
        digits /= std::ssize(sizes);
      }
    }
  }
  expect_within_bounds(c, inputs);
}

TEST_P(Experts, AWeightOfOneChangesNoResult) {
  for (const sluice_gating &gating : {sluice_gating_default(), sluice_gating_gpt_oss()}) {
    FusedCase c{type, 10, 1000, gating};
    const std::vector<Bits> inputs = inputs_for(c, 0.1);
    const Bits y = results(c, inputs)[0];
    c.weights.assign(c.rows, kF32.encode(1));
    EXPECT_EQ(results(c, inputs)[0], y);
  }
}

TEST_P(Experts, SixteenBitResultsOfF32AreRoundedOnce) {
  if (type.size != 4) GTEST_SKIP() << "only f32 inputs have a result of another type";
  for (const ElementType &result : {kF16, kBF16}) {
    FusedCase c{result, 200, 128};
    for (const double wild : {0.0, 0.3}) expect_within_bounds(c, inputs_for(c, wild));
    c.gating = sluice_gating_gpt_oss();
    c.weights = random_values(kF32, c.rows, 0.1, random);
    expect_within_bounds(c, inputs_for(c, 0.1));
  }
}

TEST_P(Experts, TheWeightsGradientIsASumOverTheRow) {
  for (const int64_t cols : {1, 7, 128, 1000, 2880, 40'000}) {
    const FusedCase c{type, 3, cols, sluice_gating_gpt_oss(), Bits(3, kF32.encode(0))};
    const std::vector<Bits> inputs = inputs_for(c, 0);
    const Bits dweights = results(c, inputs)[3];
    const Operation forward = swiglu("", c.gating);
    for (int64_t row = 0; row < c.rows; ++row) {
      double sum = 0;
      double magnitudes = 0;
      for (int64_t i = row * cols; i < (row + 1) * cols; ++i) {
        const std::array x{type.decode(inputs[0][i]), type.decode(inputs[1][i])};
        const double term = forward.exact(x, 0).value * type.decode(inputs[2][i]);
        sum += term;
        magnitudes += std::abs(term);
      }
      EXPECT_NEAR(kF32.decode(dweights[row]), sum, (type.size == 4 ? 1e-6 : 2e-4) * magnitudes)
          << cols;
    }
  }
}

TEST_P(Experts, AnEmptyRowHasAGradientOfZero) {
  const FusedCase c{type, 3, 0, sluice_gating_default(), Bits(3, kF32.encode(2))};
  EXPECT_EQ(results(c, inputs_for(c, 0))[3], Bits(3, 0));
}

TEST_P(Experts, ACountOutOfRangeIsRefusedOnACpuAndClampedOnAGpu) {
  for (const int32_t count : {-1, INT32_MIN, 4, INT32_MAX}) {
    const FusedCase c{.result = type, .rows = 3, .cols = 40, .counts = {2, count}};
    if (is_on_gpu()) {
      expect_same_as_dense(c);
      continue;
    }
    try {
      results(c, inputs_for(c, 0));
      ADD_FAILURE() << "accepted " << count;
    } catch (const Error &error) {
      EXPECT_EQ(error.status(), SLUICE_ERROR_INVALID_COUNT);
    }
  }
}

// Each buffer ends at a page that faults, and holds the first row alone.
TEST_P(Experts, RowsPastACountAreNotRead) {
  if (is_on_gpu()) GTEST_SKIP() << "a GPU's memory has no guard pages here";
  constexpr int64_t kCols = 45;
  Buffer x(type, kCols);
  Buffer weight(kF32, 1);
  Buffer codes(kFp8, kCols);
  Buffer scales(kE8m0, 2);
  const std::array<int32_t, 2> counts{1, 0};
  const auto rows_of = [](const Buffer &row) {
    return sluice_dense_output(row.data, row.type.dtype, 8, row.count);
  };
  const sluice_input gate = sluice_as_input(rows_of(x));
  sluice_swiglu_options options{.weights = sluice_as_input(rows_of(weight)),
                                .counts = sluice_dense_input(counts.data(), SLUICE_I32, 2, 1)};
  EXPECT_EQ(sluice_fused_swiglu(backend->context(), gate, gate, &options, rows_of(x)), SLUICE_OK);
  options.scales = rows_of(scales);
  options.scaling.group = 32;
  EXPECT_EQ(sluice_fused_swiglu(backend->context(), gate, gate, &options, rows_of(codes)),
            SLUICE_OK);
}

INSTANTIATE_TEST_SUITE_P(, Experts, every_type_on(backend_names()), backend_test_name);

TEST(StepGating, ClampsWhereSiluReachesTheLimit) {
  for (const float limit : {1e-30F, 0.01F, 1.0F, 7.0F, 16.0F, 31.9F, 32.0F, 1e30F}) {
    const sluice_gating gating = sluice_gating_step(limit);
    const auto silu_of = [](double x) { return x / (1 + std::exp(-x)); };
    const double half_step = kF32.ulp(gating.gate_max) / 2;
    EXPECT_LE(silu_of(gating.gate_max - half_step), limit);
    EXPECT_GE(silu_of(gating.gate_max + half_step), limit);
    EXPECT_EQ(gating.up_limit, limit);
  }
  std::array<float, 1> x{};
  for (const float limit : {0.0F, -1.0F, NAN})
    EXPECT_THROW(sluice::swiglu(x, x, sluice_gating_step(limit), x), Error);
}

}  // namespace
}  // namespace sluice::testing
