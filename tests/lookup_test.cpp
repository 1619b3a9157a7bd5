// SiLU and Swish on 8-bit integers.
#include <cmath>
#include <numeric>

#include "testbed/codes.h"
#include "tests/backend_test.h"

namespace sluice::testing {
namespace {

sluice_table table_of(const ElementType &type, sluice_quantization x, float beta,
                      sluice_quantization y) {
  sluice_table table{SLUICE_F32, {}};
  check(sluice_swish_table(type.dtype, x, beta, y, &table));
  return table;
}

int result_for(const sluice_table &table, int code) {
  return static_cast<int8_t>(table.results[static_cast<uint8_t>(code)]);
}

TEST(Table, HoldsTheExactFunctionRounded) {
  std::mt19937 random(8);
  const auto scale = [&] {
    return std::exp2(std::uniform_real_distribution<float>(-9, 1)(random));
  };
  for (int round = 0; round < 400; ++round) {
    const ElementType &type = round % 2 == 0 ? kI8 : kU8;
    const auto zero_point = [&] { return static_cast<int32_t>(code_value(type, random() % 256)); };
    const sluice_quantization x{scale(), zero_point()};
    const sluice_quantization y{scale(), zero_point()};
    const float beta = round < 200 ? 1 : std::normal_distribution<float>(0, 2)(random);
    const sluice_table table = table_of(type, x, beta, y);
    for (uint32_t code = 0; code < 256; ++code) {
      const double value = (code_value(type, code) - x.zero_point) * x.scale;
      const double steps = std::nearbyint(value / (1 + std::exp(-beta * value)) / y.scale);
      ASSERT_EQ(table.results[code], nearest_code(type, steps + y.zero_point))
          << round << " " << code;
    }
  }
}

TEST(Table, TellsATieFromANearMiss) {
  // At beta 0 the result is x / 2, and an odd zero point does not change which way a tie goes.
  const sluice_table halves = table_of(kI8, {1, 0}, 0, {1, 1});
  EXPECT_EQ(result_for(halves, 1), 1);
  EXPECT_EQ(result_for(halves, 3), 3);
  EXPECT_EQ(result_for(halves, -3), -1);
  // silu(x) is always a little less than x, and any positive beta gives a little more than x / 2.
  EXPECT_EQ(result_for(table_of(kI8, {0.5F, 0}, 1, {1, 0}), 127), 63);
  EXPECT_EQ(result_for(table_of(kI8, {1, 0}, 1e-40F, {1, 0}), 1), 1);
  EXPECT_EQ(result_for(table_of(kI8, {1, 0}, -1e-40F, {1, 0}), 3), 1);
}

TEST(Table, SaturatesAtAnyScale) {
  const sluice_table table = table_of(kI8, {3e38F, 0}, 3e38F, {1e-45F, 5});
  EXPECT_EQ(result_for(table, 1), 127);
  EXPECT_EQ(result_for(table, 0), 5);
  EXPECT_EQ(result_for(table, -1), 5);
  EXPECT_EQ(result_for(table_of(kI8, {1, 0}, 1, {1e-45F, 0}), -1), -128);
}

TEST(Table, RefusesBadParameters) {
  sluice_table table{SLUICE_F32, {}};
  const sluice_quantization good{1, 0};
  for (const float scale : {0.0F, -1.0F, INFINITY, NAN}) {
    EXPECT_EQ(sluice_silu_table(SLUICE_I8, {scale, 0}, good, &table), SLUICE_ERROR_INVALID_SCALE);
    EXPECT_EQ(sluice_silu_table(SLUICE_I8, good, {scale, 0}, &table), SLUICE_ERROR_INVALID_SCALE);
  }
  EXPECT_EQ(sluice_silu_table(SLUICE_I8, {1, 128}, good, &table), SLUICE_ERROR_INVALID_ZERO_POINT);
  EXPECT_EQ(sluice_silu_table(SLUICE_U8, good, {1, -1}, &table), SLUICE_ERROR_INVALID_ZERO_POINT);
  EXPECT_EQ(sluice_silu_table(SLUICE_F32, good, good, &table), SLUICE_ERROR_UNSUPPORTED_DTYPE);
  EXPECT_EQ(sluice_swish_table(SLUICE_I8, good, NAN, good, &table), SLUICE_ERROR_INVALID_BETA);
  EXPECT_EQ(sluice_silu_table(SLUICE_I8, good, good, nullptr), SLUICE_ERROR_NULL_POINTER);

  std::vector<int8_t> bytes(4);
  const sluice_output view = sluice_dense_output(bytes.data(), SLUICE_I8, 1, 4);
  EXPECT_EQ(sluice_lookup(nullptr, sluice_as_input(view), nullptr, view),
            SLUICE_ERROR_NULL_POINTER);
  EXPECT_EQ(sluice_lookup(nullptr, sluice_as_input(view), &table, view),
            SLUICE_ERROR_UNSUPPORTED_DTYPE);
  table = silu_table<uint8_t>(good, good);
  EXPECT_EQ(sluice_lookup(nullptr, sluice_as_input(view), &table, view),
            SLUICE_ERROR_DTYPE_MISMATCH);
  EXPECT_EQ(sluice_silu(nullptr, sluice_as_input(view), view), SLUICE_ERROR_UNSUPPORTED_DTYPE);
}

class Lookup : public BackendTest {
 protected:
  // A table of distinct, arbitrary bytes shows any wrong index.
  void expect_looked_up(int64_t rows, int64_t cols, int64_t gap, int64_t step, int64_t offset,
                        bool in_place) {
    sluice_table table{SLUICE_U8, {}};
    std::iota(std::begin(table.results), std::end(table.results), 0);
    std::ranges::shuffle(table.results, random);
    View from{nullptr, rows, cols, cols * step + gap, step, offset};
    Buffer x(kU8, from.index(rows - 1, cols - 1) + 1);
    Buffer separate(kU8, x.count, Buffer::Guard::before);
    View to = from;
    from.buffer = &x;
    to.buffer = in_place ? &x : &separate;
    for (int64_t i = 0; i < x.count; ++i) x.set(i, random());
    Bits expected(x.count);
    for (int64_t i = 0; i < x.count; ++i) expected[i] = to.buffer->get(i);
    for (int64_t i = 0; i < rows * cols; ++i) {
      const int64_t index = from.index(i / cols, i % cols);
      expected[index] = table.results[x.get(index)];
    }
    const Operation op{.call = [&](const sluice_context *context, auto views) {
      return sluice_lookup(context, sluice_as_input(views[0]), &table, views[1]);
    }};
    ASSERT_EQ(backend->run(op, {from, to}), SLUICE_OK);
    for (int64_t i = 0; i < x.count; ++i) {
      ASSERT_EQ(to.buffer->get(i), expected[i]) << i << " of " << rows << " x " << cols;
    }
  }
};

TEST_P(Lookup, EveryWidthAndInPlace) {
  for (int64_t cols = 1; cols < 300; ++cols) expect_looked_up(1, cols, 0, 1, 0, cols % 2 == 0);
}

TEST_P(Lookup, RandomLayouts) {
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
  for (int round = 0; round < 60; ++round) {
    expect_looked_up(1 + below(9), 1 + below(5000), below(2) * below(40), 1 + below(2) * below(3),
                     below(70), round % 2 == 0);
  }
}

TEST_P(Lookup, LargeAndStreamed) {
  sluice_context_set_streaming_threshold(backend->context(), 1 << 20);  // a GPU has none
  expect_looked_up(1, (1 << 20) + 77, 0, 1, 0, false);
  expect_looked_up(3, 100'001, 5, 1, 3, false);
}

// The type only names the suite that these run in.
INSTANTIATE_TEST_SUITE_P(, Lookup, one_type_on("f16", backend_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
