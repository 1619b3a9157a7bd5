// Each bad call gets its own status and writes nothing.
#include <cmath>
#include <cstring>
#include <set>

#include "tests/backend_test.h"

namespace sluice::testing {
namespace {

class Refusals : public BackendTest {
 protected:
  // Spoils each operand of each operation in turn, after the back end has placed it.
  void expect_for_each_operand(sluice_status status,
                               const std::function<void(sluice_output &)> &spoil) {
    for (const Operation &op : operations()) {
      for (int k = 0; k < op.operands(); ++k) {
        Operation spoiled = op;
        spoiled.call = [&](const sluice_context *context, std::span<const sluice_output> placed) {
          std::vector<sluice_output> views(placed.begin(), placed.end());
          spoil(views[k]);
          return op.call(context, views);
        };
        SCOPED_TRACE(op.name + " operand " + std::to_string(k));
        expect(status, spoiled, separate_views(op));
      }
    }
  }

  void expect(sluice_status status, const Operation &op, const std::vector<View> &views) {
    const uint32_t mark = type.encode(1.5);
    for (int64_t i = 0; i < memory.count; ++i) memory.set(i, mark);
    EXPECT_EQ(backend->run(op, views), status);
    for (int64_t i = 0; i < memory.count; ++i) ASSERT_EQ(memory.get(i), mark) << "wrote " << i;
  }

  std::vector<View> separate_views(const Operation &op) {
    std::vector<View> views(op.operands());
    for (int k = 0; k < op.operands(); ++k) views[k] = {&memory, 3, 5, 5, 1, int64_t{16} * k};
    return views;
  }

  Buffer memory{type, 256};
};

TEST_P(Refusals, NullData) {
  expect_for_each_operand(SLUICE_ERROR_NULL_POINTER, [](auto &view) { view.data = nullptr; });
}

TEST_P(Refusals, Types) {
  for (const int dtype : {0, 99, -1}) {
    expect_for_each_operand(SLUICE_ERROR_UNKNOWN_DTYPE,
                            [&](auto &view) { std::memcpy(&view.dtype, &dtype, sizeof dtype); });
  }
  expect_for_each_operand(SLUICE_ERROR_DTYPE_MISMATCH, [](auto &view) {
    view.dtype = view.dtype == SLUICE_F16 ? SLUICE_BF16 : SLUICE_F16;
  });
}

TEST_P(Refusals, Shapes) {
  expect_for_each_operand(SLUICE_ERROR_NEGATIVE_SHAPE, [](auto &view) { view.rows = -1; });
  expect_for_each_operand(SLUICE_ERROR_NEGATIVE_SHAPE, [](auto &view) { view.cols = -1; });
  expect_for_each_operand(SLUICE_ERROR_SHAPE_MISMATCH, [](auto &view) { view.rows = 2; });
  expect_for_each_operand(SLUICE_ERROR_SHAPE_MISMATCH, [](auto &view) { view.cols = 0; });
}

TEST_P(Refusals, NegativeSteps) {
  expect_for_each_operand(SLUICE_ERROR_NEGATIVE_STRIDE, [](auto &view) { view.row_stride = -5; });
  expect_for_each_operand(SLUICE_ERROR_NEGATIVE_STRIDE, [](auto &view) { view.col_stride = -1; });
  expect_for_each_operand(SLUICE_ERROR_NEGATIVE_OFFSET, [](auto &view) { view.offset = -1; });
}

TEST_P(Refusals, OverflowingExtents) {
  for (const int64_t huge : {INT64_MAX, INT64_MAX / 2, INT64_MAX / 4 + 1}) {
    expect_for_each_operand(SLUICE_ERROR_EXTENT_OVERFLOW,
                            [&](auto &view) { view.row_stride = huge; });
    expect_for_each_operand(SLUICE_ERROR_EXTENT_OVERFLOW,
                            [&](auto &view) { view.col_stride = huge; });
  }
  expect_for_each_operand(SLUICE_ERROR_EXTENT_OVERFLOW,
                          [](auto &view) { view.offset = INT64_MAX; });
}

TEST_P(Refusals, Parameters) {
  for (const float beta : {NAN, INFINITY, -INFINITY}) {
    expect(SLUICE_ERROR_INVALID_BETA, swish(beta), separate_views(silu()));
    expect(SLUICE_ERROR_INVALID_BETA, swish_backward(beta), separate_views(silu_backward()));
    expect(SLUICE_ERROR_INVALID_BETA, swiglu("", {beta, 7, 7, 0}), separate_views(swiglu()));
  }
  for (const sluice_gating &gating :
       {sluice_gating{}, sluice_gating{1, NAN, 7, 0}, sluice_gating{1, 7, NAN, 0},
        sluice_gating{1, 7, -7, 0}, sluice_gating{1, 7, 7, NAN},
        sluice_gating{1, 7, 7, INFINITY}}) {
    expect(SLUICE_ERROR_INVALID_GATING, swiglu("", gating), separate_views(swiglu()));
    expect(SLUICE_ERROR_INVALID_GATING, swiglu_backward("", gating),
           separate_views(swiglu_backward()));
  }
}

TEST_P(Refusals, Overlaps) {
  const View x{&memory, 4, 8, 8, 1, 0};
  expect(SLUICE_ERROR_OVERLAP, silu(), {x, {&memory, 4, 8, 8, 1, 1}});
  expect(SLUICE_ERROR_OVERLAP, silu(), {x, {&memory, 4, 8, 8, 1, 31}});
  expect(SLUICE_ERROR_OVERLAP, silu(), {x, {&memory, 4, 8, 1, 4, 0}});
  expect(SLUICE_ERROR_OVERLAP, silu(), {{&memory, 4, 8, 0, 1, 0}, x});
  expect(SLUICE_ERROR_OVERLAP, swiglu(), {x, {&memory, 4, 8, 8, 1, 8}, x});
  const View apart{&memory, 4, 8, 8, 1, 64};
  expect(SLUICE_ERROR_OVERLAP, swiglu_backward(), {x, x, x, apart, apart});
  expect(SLUICE_ERROR_OVERLAP, swiglu_backward(), {x, x, x, x, x});
  expect(SLUICE_ERROR_SELF_OVERLAP, silu(), {x, {&memory, 4, 8, 7, 1, 64}});
  expect(SLUICE_ERROR_SELF_OVERLAP, silu(), {x, {&memory, 4, 8, 0, 1, 64}});
  expect(SLUICE_ERROR_SELF_OVERLAP, silu(), {x, {&memory, 4, 8, 8, 0, 64}});
}

TEST_P(Refusals, OverlapAtEqualStridesIsExact) {
  for (int round = 0; round < 2000; ++round) {
    const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
    const View x{&memory, 1 + below(5), 1 + below(5), below(13), below(13), below(30)};
    View y = x;
    y.offset = below(30);
    std::set<int64_t> written;
    for (int64_t i = 0; i < y.rows * y.cols; ++i) written.insert(y.index(i / y.cols, i % y.cols));
    bool shared = false;
    for (const int64_t index : written) shared |= written.contains(index - y.offset + x.offset);

    sluice_status expected = shared && x.offset != y.offset ? SLUICE_ERROR_OVERLAP : SLUICE_OK;
    if (std::ssize(written) < y.rows * y.cols) expected = SLUICE_ERROR_SELF_OVERLAP;
    ASSERT_EQ(backend->run(silu(), {x, y}), expected)
        << x.rows << " x " << x.cols << ", strides " << x.row_stride << " " << x.col_stride
        << ", offsets " << x.offset << " " << y.offset;
  }
}

TEST_P(Refusals, EmptyViewsSucceedEvenWithoutData) {
  for (const Operation &op : operations()) {
    for (const auto &[rows, cols] : {std::pair{0, 0}, std::pair{0, 7}, std::pair{7, 0}}) {
      const std::vector views(op.operands(), sluice_dense_output(nullptr, type.dtype, rows, cols));
      EXPECT_EQ(op.call(backend->context(), views), SLUICE_OK) << op.name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Refusals, every_type_on(backend_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
