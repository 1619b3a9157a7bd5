#include "tests/learnable_test.h"

#include <cmath>
#include <deque>

#include "testbed/gpu.h"
#include "tests/random_layouts.h"

namespace sluice::testing {
namespace {

using Learnable = BackendTest;

// One beta, one for each column and one for each channel, around each point where a plan changes.
const std::vector<LearnableShape> kShapes{
    {1, 1, 1, 1},         {1, 300001, 1, 1},  {7, 130, 1, 1, 133},  {900, 200, 1, 1, 208},
    {5, 3, 1, 1, 1, 5},   {1, 77, 1, 77},     {50, 64, 1, 64},      {3000, 24, 1, 24},
    {160, 1030, 1, 1030}, {3, 9000, 1, 9000}, {9, 40, 1, 40, 1, 9}, {12, 49, 4, 1},
    {6, 400, 3, 1, 416},  {4, 70000, 2, 1},   {40, 128, 40, 1},     {6000, 33, 3, 1},
    {70002, 1, 2, 1},     {140002, 2, 2, 1},  {8, 50, 2, 1, 100, 2}};

TEST_P(Learnable, ForwardHasTheBitsOfSwish) {
  for (const LearnableShape &shape : kShapes) {
    LearnableCall call(*backend, type, shape, random);
    const Bits wild = random_values(type, call.x.count / 100 + 1, 1, random);
    for (size_t i = 0; i < wild.size(); ++i)
      call.x.set(static_cast<int64_t>(random() % call.x.count), wild[i]);
    ASSERT_EQ(call.forward(), SLUICE_OK) << shape;
    call.expect_bits_of_swish();
  }
}

TEST_P(Learnable, ForwardOnManyLongBatches) {
  if (is_gpu(std::get<0>(GetParam()))) GTEST_SKIP() << "only a CPU orders its work by size";
  for (const int64_t batches : {20, 220}) {
    LearnableCall call(*backend, type, {batches * 100, 49, 100, 1}, random);
    ASSERT_EQ(call.forward(), SLUICE_OK);
    call.expect_bits_of_swish();
  }
}

TEST_P(Learnable, BothGradientsAreAccurate) {
  for (const LearnableShape &shape : kShapes) {
    LearnableCall call(*backend, type, shape, random);
    ASSERT_EQ(call.backward(), SLUICE_OK) << shape;
    call.expect_accurate_dbeta();
    std::vector<Operation> references;
    for (int64_t channel = 0; channel < call.channels(); ++channel)
      references.push_back(swish_backward(call.beta_of(channel)));
    double worst = 0;
    call.each([&](int64_t i, int64_t channel) {
      const std::array inputs{type.decode(call.x.get(i)), type.decode(call.dy.get(i))};
      worst = std::max(worst, ulp_error(type, type.decode(call.result.get(i)),
                                        references[channel].exact(inputs, 0)));
    });
    EXPECT_LE(worst, references[0].bound(type)) << shape;
  }
}

// Huge terms that cancel, so that any change in the order of the sums shows, even in doubles.
TEST_P(Learnable, DbetaHasTheSameBitsInAnyLayout) {
  const std::vector<LearnableShape> shapes{
      {137, 11, 1, 1},  {137, 11, 1, 11}, {138, 11, 3, 1}, {700, 1, 1, 1},   {20, 300, 1, 1},
      {6, 300, 1, 300}, {40, 150, 2, 1},  {9, 8000, 1, 1}, {40, 300, 10, 1}, {900, 4, 3, 1},
      {6, 300, 3, 1},   {3, 300, 1, 1},   {20, 1100, 1, 1}};
  for (const auto &[rows, cols, beta_rows, beta_cols, unused_row, unused_col] : shapes) {
    Bits dy = random_values(type, rows * cols, 0, random);
    for (int64_t col = 0; col < cols; ++col) {
      const int64_t cycles = rows / beta_rows;
      for (int64_t pair = 0; pair < cycles / 2; pair += 1 + static_cast<int>(random() % 9)) {
        dy[pair * beta_rows * cols + col] = type.encode(type.dtype == SLUICE_F16 ? 6e4 : 1e15);
        dy[(cycles - 1 - pair) * beta_rows * cols + col] =
            type.encode(-type.decode(dy[pair * beta_rows * cols + col]));
      }
    }
    const auto dbeta_with = [&](int64_t row_stride, int64_t col_stride) {
      LearnableCall call(*backend, type, {rows, cols, beta_rows, beta_cols, row_stride, col_stride},
                         random);
      for (int64_t i = 0; i < call.beta.count; ++i) call.beta.set(i, kF32.encode(0.7));
      auto next = dy.begin();
      call.each([&](int64_t i, int64_t) {
        call.x.set(i, type.encode(1.3));
        call.dy.set(i, *next++);
      });
      check(call.backward());
      Bits bits;
      for (int64_t i = 0; i < call.dbeta.count; ++i) bits.push_back(call.dbeta.get(i));
      return bits;
    };
    const Bits dense = dbeta_with(cols, 1);
    for (const auto &[row_stride, col_stride] :
         {std::pair{int64_t{1}, rows}, {cols + 3, 1}, {2 * cols, 2}, {2, 2 * rows + 1}}) {
      EXPECT_EQ(dbeta_with(row_stride, col_stride), dense)
          << rows << " x " << cols << " with beta " << beta_rows << " x " << beta_cols
          << " and strides " << row_stride << ", " << col_stride;
    }
  }
}

// Each tensor has strides of its own, and the results must be those of dense copies.
TEST_P(Learnable, RandomShapesAndStrides) {
  const bool on_cpu = !is_gpu(std::get<0>(GetParam()));
  for (int round = 0; round < (on_cpu ? 150 : 6); ++round) {
    const auto [some_rows, cols] = random_shape(random);
    const int64_t channels =
        round % 3 == 0 ? 1 + static_cast<int64_t>(random() % some_rows) / (1 + round % 2 * 50) : 1;
    const int64_t rows = some_rows / channels * channels;
    LearnableCall dense(*backend, type, {rows, cols, channels, round % 3 == 1 ? cols : 1}, random);
    std::deque<Buffer> buffers;
    std::vector<View> views = dense.backward_views();
    for (const int k : {0, 2, 3}) {
      const auto [row_stride, col_stride] = random_strides(rows, cols, k == 2, random);
      const View copy{
          &buffers.emplace_back(type, (rows - 1) * row_stride + (cols - 1) * col_stride + 1),
          rows,
          cols,
          row_stride,
          col_stride,
          0};
      const auto place_of = [&](int64_t i) { return copy.index(i / cols, i % cols); };
      // There and back, since a broadcast keeps only some of the values.
      for (int64_t i = 0; i < rows * cols; ++i)
        copy.buffer->set(place_of(i), views[k].buffer->get(i));
      for (int64_t i = 0; i < rows * cols; ++i)
        views[k].buffer->set(i, copy.buffer->get(place_of(i)));
      views[k] = copy;
    }
    SCOPED_TRACE(::testing::Message() << dense.shape << " in round " << round);
    const auto expect_same_result = [&] {
      for (int64_t i = 0; i < rows * cols; ++i)
        ASSERT_EQ(views[3].buffer->get(views[3].index(i / cols, i % cols)), dense.result.get(i))
            << i;
    };
    check(dense.forward());
    check(backend->run(learnable_swish(), {views[0], views[1], views[3]}));
    expect_same_result();
    dense.expect_bits_of_swish();

    check(dense.backward());
    dense.expect_accurate_dbeta();
    Buffer dbeta(kF32, dense.dbeta.count);
    views[4].buffer = &dbeta;
    check(backend->run(learnable_swish_backward(), views));
    expect_same_result();
    for (int64_t channel = 0; channel < dense.channels(); ++channel)
      ASSERT_EQ(dbeta.get(3 * channel), dense.dbeta.get(3 * channel)) << channel;
  }
}

TEST_P(Learnable, DxMayReplaceXOrDy) {
  for (const LearnableShape &shape :
       {LearnableShape{6, 333, 3, 1}, LearnableShape{6, 333, 1, 333}}) {
    for (const int over : {0, 2}) {
      LearnableCall call(*backend, type, shape, random);
      ASSERT_EQ(call.backward(), SLUICE_OK);
      const double dbeta = call.dbeta_of(2);
      std::vector<View> views = call.backward_views();
      views[3] = views[over];
      ASSERT_EQ(backend->run(learnable_swish_backward(), views), SLUICE_OK);
      EXPECT_EQ(call.dbeta_of(2), dbeta);
      call.each(
          [&](int64_t i, int64_t) { ASSERT_EQ(views[3].buffer->get(i), call.result.get(i)); });
    }
  }
}

// One element for each beta, so that dbeta shows each term alone.
TEST_P(Learnable, EachTermIsAccurateOverTheWholeCurve) {
  constexpr int64_t kCount = 4001;
  LearnableCall call(*backend, type, {1, kCount, 1, kCount}, random);
  for (int64_t i = 0; i < kCount; ++i) {
    call.x.set(i, type.encode(i % 500 == 0 ? HUGE_VAL
                                           : 0.08 * (static_cast<double>(i) - 0.5 * (kCount - 1)) /
                                                 call.beta_of(i)));
  }
  ASSERT_EQ(call.backward(), SLUICE_OK);
  call.expect_accurate_dbeta();
}

TEST_P(Learnable, ATermIsFiniteWhereOnlyTheSquareOfXOverflows) {
  if (type.dtype == SLUICE_F16) GTEST_SKIP() << "no square of an f16 value overflows f32";
  // Each is x, beta and dy.
  const std::vector<std::array<double, 3>> terms{
      {1e20, 0, 0},        {1e20, 0, -1e-10},   {-3e38, 0, 1e-39},  {1e30, 2e-30, 1e-30},
      {1e30, 1e-28, 1e20}, {-1e30, 1e-28, 1.0}, {1e25, 3e-24, 1e-3}};
  const auto count = std::ssize(terms);
  LearnableCall call(*backend, type, {1, count, 1, count}, random);
  for (int64_t i = 0; i < count; ++i) {
    call.x.set(i, type.encode(terms[i][0]));
    call.beta.set(2 * i, kF32.encode(terms[i][1]));
    call.dy.set(i, type.encode(terms[i][2]));
  }
  ASSERT_EQ(call.backward(), SLUICE_OK);
  EXPECT_EQ(call.dbeta_of(0), 0);
  call.expect_accurate_dbeta();
}

TEST_P(Learnable, ABetaThatIsNotFiniteGivesNan) {
  for (const uint32_t bits : {0x7fffffffU, 0xffc00001U, kF32.encode(HUGE_VAL)}) {
    LearnableCall call(*backend, type, {2, 300, 2, 1}, random);
    call.beta.set(0, bits);
    for (const bool backward : {false, true}) {
      ASSERT_EQ(backward ? call.backward() : call.forward(), SLUICE_OK);
      std::array<int, 2> nans{};
      call.each([&](int64_t i, int64_t channel) {
        nans.at(channel) += std::isnan(type.decode(call.result.get(i)));
      });
      EXPECT_EQ(nans, (std::array{300, 0}));
    }
    EXPECT_TRUE(std::isnan(call.dbeta_of(0)));
    EXPECT_FALSE(std::isnan(call.dbeta_of(1)));
  }
}

TEST_P(Learnable, ASumOfNothingIsZero) {
  for (const LearnableShape &shape : {LearnableShape{0, 5, 1, 5}, LearnableShape{0, 5, 1, 1},
                                      LearnableShape{6, 0, 3, 1}, LearnableShape{0, 4, 3, 1}}) {
    LearnableCall call(*backend, type, shape, random);
    ASSERT_EQ(call.forward(), SLUICE_OK) << shape;
    ASSERT_EQ(call.backward(), SLUICE_OK) << shape;
    call.expect_accurate_dbeta();
  }
}

TEST_P(Learnable, Refusals) {
  LearnableCall call(*backend, type, {6, 10, 3, 1}, random);
  const auto spoiled = [&](int index, const View &view) {
    std::vector<View> views = call.backward_views();
    views[index] = view;
    return backend->run(learnable_swish_backward(), views);
  };
  Buffer halves(kF16, 8);
  EXPECT_EQ(spoiled(1, {&call.beta, 4, 1, 1, 1, 0}), SLUICE_ERROR_BETA_TENSOR);
  EXPECT_EQ(spoiled(1, {&call.beta, 1, 5, 1, 1, 0}), SLUICE_ERROR_BETA_TENSOR);
  EXPECT_EQ(spoiled(1, {&halves, 3, 1, 1, 1, 0}), SLUICE_ERROR_BETA_TENSOR);
  EXPECT_EQ(spoiled(4, {&call.dbeta, 1, 1, 1, 1, 0}), SLUICE_ERROR_SHAPE_MISMATCH);
  EXPECT_EQ(spoiled(4, {&call.dbeta, 3, 1, 0, 1, 0}), SLUICE_ERROR_SELF_OVERLAP);
  EXPECT_EQ(spoiled(4, call.backward_views()[1]), SLUICE_ERROR_OVERLAP);
  const bool needs_workspace = call.backward_views()[5].cols > 0;
  EXPECT_EQ(spoiled(5, {&halves, 1, 1, 1, 1, 0}),
            needs_workspace ? SLUICE_ERROR_WORKSPACE : SLUICE_OK);
}

INSTANTIATE_TEST_SUITE_P(, Learnable, every_type_on(backend_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
