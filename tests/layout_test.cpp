// A value has one answer in every layout, and nothing outside a view is touched.
#include "tests/layout_test.h"

#include <cmath>
#include <numeric>
#include <set>
#include <thread>

#include "testbed/gpu.h"
#include "tests/random_layouts.h"

namespace sluice::testing {
namespace {

using Layouts = LayoutTest;

// Below, at and above the first multiples of every tile, and where long rows begin.
std::vector<int64_t> widths_around_tiles() {
  std::vector<int64_t> widths(135);
  std::iota(widths.begin(), widths.end(), 1);
  for (const int64_t width : {192, 256, 512, 1024, 2048, 4096}) {
    widths.insert(widths.end(), {width - 1, width, width + 1});
  }
  return widths;
}

TEST_P(Layouts, EveryWidthBetweenGuardPages) {
  for (const Operation &op : operations()) {
    for (const int64_t cols : widths_around_tiles()) {
      for (const auto guard : {Buffer::Guard::before, Buffer::Guard::after}) {
        expect_same_as_dense_with(op, [&] { return view(1, cols, cols, 1, 0, guard); });
      }
    }
  }
}

TEST_P(Layouts, AnOutlierDoesNotChangeItsNeighbours) {
  for (const Operation &op : operations()) {
    std::vector<Bits> calm(op.inputs);
    for (Bits &input : calm) input = random_values(type, 1 << 16, 0, random);
    // Everything that a tile without outliers can hold, subnormals included.
    calm[0] = consecutive(0, 1 << 16, type.size == 2 ? 1 : 65537);
    std::vector<Bits> spiked = calm;
    for (size_t i = 0; i < spiked[0].size(); i += 7) spiked[0][i] = type.encode(-1e4);
    const std::vector<Bits> alone = backend->evaluate(op, type, calm);
    const std::vector<Bits> beside = backend->evaluate(op, type, spiked);
    for (int k = 0; k < op.outputs; ++k) {
      for (size_t i = 0; i < alone[k].size(); ++i) {
        if (i % 7 == 0 || std::isnan(type.decode(alone[k][i]))) continue;
        ASSERT_EQ(alone[k][i], beside[k][i]) << op.name << " of " << type.decode(calm[0][i]);
      }
    }
  }
}

TEST_P(Layouts, InPlaceInEveryPairing) {
  for (const Operation &op : operations()) {
    // Each output goes over one of the inputs, or else has memory of its own.
    const int choices = op.inputs + 1;
    for (int pairing = 0; pairing < std::pow(choices, op.outputs); ++pairing) {
      std::vector<int> over;
      for (int digits = pairing; std::ssize(over) < op.outputs; digits /= choices)
        over.push_back(digits % choices);
      if (std::set(over.begin(), over.end()).size() < over.size()) continue;
      for (const int64_t cols : {1, 5, 16, 33, 64, 100, 129, 2049}) {
        std::vector<View> views(op.operands());
        std::ranges::generate(views, [&] { return view(3, cols, cols + 3, 1); });
        for (int k = 0; k < op.outputs; ++k) {
          if (over.at(k) < op.inputs) views[op.inputs + k] = views[over.at(k)];
        }
        expect_same_as_dense(op, views);
      }
    }
  }
}

TEST_P(Layouts, PackedAndInterleavedEitherWayRound) {
  for (const Operation &op : operations()) {
    if (op.inputs < 2) continue;
    for (const int64_t cols : {1, 7, 31, 32, 64, 65, 96, 128, 200, 2880, 3420}) {
      for (int variant = 0; variant < 16; ++variant) {
        const bool interleaved = (variant & 1) != 0;
        const bool swapped = (variant & 2) != 0;
        const bool in_place = (variant & 4) != 0;
        const auto guard = (variant & 8) != 0 ? Buffer::Guard::before : Buffer::Guard::after;
        const View first{&buffer(cols * 2 * 3, guard), 3, cols, 2 * cols, interleaved ? 2 : 1, 0};
        View second = first;
        second.offset = interleaved ? 1 : cols;
        std::vector<View> views{swapped ? second : first, swapped ? first : second};
        while (std::ssize(views) < op.operands()) views.push_back(view(3, cols, cols, 1));
        if (op.outputs >= 2) {
          Buffer &gradients = buffer(cols * 2 * 3, guard);
          for (int k = 0; k < 2; ++k) (views[op.inputs + k] = views[k]).buffer = &gradients;
        }
        for (int k = 0; in_place && k < op.outputs; ++k) views[op.inputs + k] = views[k];
        expect_same_as_dense(op, views);
      }
    }
  }
}

TEST_P(Layouts, EveryOtherElementOfSeparateBuffers) {
  const Operation op = swiglu();
  for (const int64_t cols : {8, 16, 32, 64, 128, 130}) {
    expect_same_as_dense(op, {view(1, cols, 0, 2), view(1, cols, 0, 2), view(1, cols, 0, 1)});
  }
}

TEST_P(Layouts, AnOutputBetweenTheElementsOfItsInput) {
  for (const int64_t cols : {1, 50, 700}) {
    const View even{&buffer(cols * 2 * 4), 4, cols, 2 * cols, 2, 0};
    View odd = even;
    odd.offset = 1;
    expect_same_as_dense(silu(), {even, odd});
  }
}

TEST_P(Layouts, ManyShortRowsAndOneColumn) {
  for (const Operation &op : operations()) {
    expect_same_as_dense_with(op, [&] { return view(700, 96, 192, 1); });
    expect_same_as_dense_with(op, [&] { return view(70000, 3, 4, 1); });
    expect_same_as_dense_with(op, [&] { return view(300, 1, 1, 5); });
  }
}

TEST_P(Layouts, RandomShapesAndStrides) {
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
  for (int round = 0; round < 400; ++round) {
    const Operation &op = operations()[round % operations().size()];
    const int64_t rows = 1 + below(below(2) == 0 ? 3 : 20);
    const int64_t cols = 1 + below(below(8) == 0 ? 2500 : 150);
    const bool mostly_dense = below(2) == 0;
    std::vector<View> views;
    for (int k = 0; k < op.operands(); ++k) {
      const int64_t step = mostly_dense ? 1 : 1 + below(3);
      const int64_t gap = below(2) * below(20);
      int64_t row_stride = cols * step + gap;
      int64_t col_stride = step;
      if (!mostly_dense && below(3) == 0)
        std::tie(row_stride, col_stride) = std::pair(step, rows * step + gap);
      if (k < op.inputs && below(8) == 0) (below(2) == 0 ? row_stride : col_stride) = 0;
      views.push_back(view(rows, cols, row_stride, col_stride, below(40)));
    }
    expect_same_as_dense(op, views);
  }
}

// Enough elements for several blocks, with each operand of a kind that has a way of its own.
TEST_P(Layouts, RandomMixturesOfBroadcastsTransposesAndPadding) {
  const bool on_cpu = !is_gpu(std::get<0>(GetParam()));
  for (int round = 0; round < (on_cpu ? 400 : 16); ++round) {
    const Operation &op = operations()[round % operations().size()];
    const auto [rows, cols] = random_shape(random);
    std::vector<View> views;
    for (int k = 0; k < op.operands(); ++k) {
      const auto [row_stride, col_stride] = random_strides(rows, cols, k < op.inputs, random);
      const auto guard = random() % 2 == 0 ? Buffer::Guard::before : Buffer::Guard::after;
      views.push_back(view(rows, cols, row_stride, col_stride, 0, guard));
    }
    // Two inputs, two outputs or both may be pairs, either way round.
    for (const int first : {0, 3}) {
      if (first + 2 > (first == 0 ? op.inputs : op.operands()) || random() % 3 != 0) continue;
      const int64_t row_stride = 2 * cols + (random() % 2 == 0 ? 0 : 5);
      views[first] = views[first + 1] = {
          &buffer((rows - 1) * row_stride + 2 * cols), rows, cols, row_stride, 2, 0};
      ++views[first + random() % 2].offset;
    }
    const View &over = views[random() % op.inputs];
    if (over.row_stride > 0 && over.col_stride > 0 && random() % 4 == 0) views.back() = over;
    expect_same_as_dense(op, views);
  }
}

TEST_P(Layouts, ThreadsCanShareAContext) {
  std::vector<std::jthread> threads;
  for (int count = 1001; count < 1005; ++count) {
    const std::vector<Bits> inputs{random_values(type, count, 0, random)};
    threads.emplace_back([&, inputs, expected = backend->evaluate(silu(), type, inputs)] {
      for (int i = 0; i < 20; ++i) EXPECT_EQ(backend->evaluate(silu(), type, inputs), expected);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, Layouts, every_type_on(backend_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
