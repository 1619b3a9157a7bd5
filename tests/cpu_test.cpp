// What only a CPU has: streaming stores, floating-point state and a flat address space.
#include <sys/mman.h>
#include <unistd.h>

#include <cfenv>
#include <cstring>

#include "tests/float_mode.h"
#include "tests/layout_test.h"

namespace sluice::testing {
namespace {

using Cpu = LayoutTest;

TEST_P(Cpu, StreamingStoresAtEveryAlignment) {
  ASSERT_EQ(sluice_context_set_streaming_threshold(backend->context(), 0), SLUICE_OK);
  constexpr auto kOnAPage = Buffer::Guard::before;
  for (const Operation &op : operations()) {
    for (int64_t offset = 0; offset < 33; ++offset) {
      const int64_t cols = 2100 + offset;
      expect_same_as_dense_with(op, [&] { return view(3, cols, cols + 5, 1, offset, kOnAPage); });
    }
    for (const int64_t stride : {128, 129}) {
      expect_same_as_dense_with(op, [&] { return view(300, 100, stride, 1, 0, kOnAPage); });
    }
    if (op.inputs < 2) continue;
    for (const int64_t offset : {0, 3}) {
      std::vector<View> views(op.operands());
      std::ranges::generate(views, [&] { return view(300, 49, 49, 1, offset, kOnAPage); });
      views[1] = view(300, 49, 1, 0);
      expect_same_as_dense(op, views);
    }
    std::vector<View> interleaved{view(2, 3000, 6000, 2), view(2, 3000, 6000, 2)};
    while (std::ssize(interleaved) < op.operands()) interleaved.push_back(view(2, 3000, 3001, 1));
    if (op.outputs == 2) {
      interleaved[3] = interleaved[4] = {&buffer(12010), 2, 3000, 6004, 2, 2};
      ++interleaved[4].offset;
    }
    expect_same_as_dense(op, interleaved);
  }
}

TEST_P(Cpu, PointersNeedNoAlignment) {
  ASSERT_EQ(sluice_context_set_streaming_threshold(backend->context(), 0), SLUICE_OK);
  constexpr int64_t kCount = 3000;
  const Bits values = random_values(type, kCount, 0, random);
  std::vector<std::byte> x(kCount * type.size + 1);
  std::vector<std::byte> y(x.size());
  for (int64_t i = 0; i < kCount; ++i) type.store(&x[1], i, values[i]);
  ASSERT_EQ(sluice_silu(backend->context(), sluice_dense_input(&x[1], type.dtype, 1, kCount),
                        sluice_dense_output(&y[1], type.dtype, 1, kCount)),
            SLUICE_OK);
  const Bits expected = backend->evaluate(silu(), type, {values})[0];
  for (int64_t i = 0; i < kCount; ++i) ASSERT_EQ(type.load(&y[1], i), expected[i]) << i;
}

TEST_P(Cpu, NothingIsReadBetweenRows) {
  const int64_t page = sysconf(_SC_PAGESIZE) / type.size;
  constexpr int64_t kRows = 40;
  Buffer x(type, 2 * kRows * page, Buffer::Guard::before);
  Buffer y(type, kRows * 100);
  for (int64_t gap = 1; gap < 2 * kRows; gap += 2)
    ASSERT_EQ(mprotect(x.data + gap * page * type.size, page * type.size, PROT_NONE), 0);
  for (const int64_t cols : {1, 3, 7, 17, 33, 64, 100}) {
    for (const int64_t step : {0, 1, 2, 3, 4, 5}) {
      // Each row starts or ends beside a page that faults.
      for (const int64_t offset : {int64_t{0}, page - 1 - (cols - 1) * step}) {
        const View rows{&x, kRows, cols, 2 * page, step, offset};
        EXPECT_EQ(backend->run(silu(), {rows, {&y, kRows, cols, cols, 1, 0}}), SLUICE_OK);
        EXPECT_EQ(backend->run(silu(), {rows, {&y, kRows, cols, 1, kRows, 0}}), SLUICE_OK);
      }
    }
  }
}

// Short, dense calls have a quicker check of their own.
TEST_P(Cpu, ShortRowsMayTouchButNotOverlap) {
  constexpr int64_t kCols = 20;
  Buffer memory(type, 8 * kCols);
  const auto row_at = [&](int64_t offset) { return View{&memory, 1, kCols, kCols, 1, offset}; };
  for (int64_t shift = -kCols; shift <= kCols; ++shift) {
    const sluice_status apart = std::abs(shift) == kCols ? SLUICE_OK : SLUICE_ERROR_OVERLAP;
    EXPECT_EQ(backend->run(silu(), {row_at(kCols), row_at(kCols + shift)}),
              shift == 0 ? SLUICE_OK : apart)
        << shift;
    const View input = row_at(0);
    EXPECT_EQ(backend->run(swiglu_backward(),
                           {input, input, input, row_at(4 * kCols), row_at(4 * kCols + shift)}),
              apart)
        << shift;
  }
  EXPECT_EQ(backend->run(silu(), {{&memory, 1, kCols, -1, 1, 0}, row_at(kCols)}),
            SLUICE_ERROR_NEGATIVE_STRIDE);
}

TEST_P(Cpu, StridesPast32Bits) {
  constexpr int64_t kStride = (int64_t{1} << 32) + 3;
  const Bits values = random_values(type, 200, 0, random);
  const Bits expected = backend->evaluate(silu(), type, {values})[0];
  Buffer x(type, kStride + 300);  // only the pages touched take memory
  for (const View &view : {View{&x, 2, 100, kStride, 1, 0}, View{&x, 100, 2, 3, kStride, 0}}) {
    for (int i = 0; i < 200; ++i) x.set(view.index(i / view.cols, i % view.cols), values[i]);
    ASSERT_EQ(backend->run(silu(), {view, view}), SLUICE_OK);
    for (int i = 0; i < 200; ++i) {
      ASSERT_EQ(x.get(view.index(i / view.cols, i % view.cols)), expected[i]) << i;
    }
  }
}

// Underflow is what makes saturated inputs slow, on CPUs that handle it in microcode.
TEST_P(Cpu, SaturatedInputsDoNotUnderflow) {
  for (const double x : {-HUGE_VAL, -1e4, 1e4, HUGE_VAL}) {
    const Bits inputs(100, type.encode(x));
    Buffer held(type, 100);
    for (int64_t i = 0; i < held.count; ++i) held.set(i, inputs[i]);
    std::feclearexcept(FE_ALL_EXCEPT);
    ASSERT_EQ(backend->run(silu(), {View::row(held), View::row(held)}), SLUICE_OK);
    EXPECT_EQ(std::fetestexcept(FE_UNDERFLOW), 0) << x;
  }
}

TEST_P(Cpu, TheRoundingModeIsLeftAlone) {
  for (const uint64_t change : {uint64_t{0}, kRoundUpward, kFlushToZero}) {
    for (const Operation &op : operations()) {
      std::vector<View> views(op.operands());
      std::ranges::generate(views, [&] { return view(1, 100, 100, 1); });
      const ChangedFloatMode changed(change);
      const uint64_t before = read_float_mode();
      ASSERT_EQ(backend->run(op, views), SLUICE_OK);
      EXPECT_EQ(read_float_mode(), before) << op.name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Cpu, every_type_on(cpu_target_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
