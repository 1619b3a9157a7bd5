// Checks a call on any views against the same values run as one dense row.
#pragma once

#include <cmath>
#include <deque>
#include <map>

#include "tests/backend_test.h"

namespace sluice::testing {

class LayoutTest : public BackendTest {
 protected:
  // A buffer of random values that lives until the next expect_same_as_dense has run.
  Buffer &buffer(int64_t count, Buffer::Guard guard = Buffer::Guard::after) {
    // Rare outliers, so that some tiles need the range guards and some do not.
    if (pool_.empty()) pool_ = random_values(type, 1 << 16, 0.005, random);
    Buffer &made = buffers_.emplace_back(type, count, guard);
    const size_t start = random();
    for (int64_t i = 0; i < count; ++i) made.set(i, pool_[(start + i) % pool_.size()]);
    return made;
  }

  // A view in a buffer of its own, which ends with the view.
  View view(int64_t rows, int64_t cols, int64_t row_stride, int64_t col_stride, int64_t offset = 0,
            Buffer::Guard guard = Buffer::Guard::after) {
    View made{nullptr, rows, cols, row_stride, col_stride, offset};
    made.buffer = &buffer(made.index(rows - 1, cols - 1) + 1, guard);
    return made;
  }

  // The outputs must have the dense row's bits, and every other element must be untouched.
  void expect_same_as_dense(const Operation &op, const std::vector<View> &views) {
    const auto each_index = [](const View &view, const auto &visit) {
      for (int64_t row = 0; row < view.rows; ++row) {
        for (int64_t col = 0; col < view.cols; ++col) visit(view.index(row, col));
      }
    };
    std::map<const Buffer *, Bits> expected;
    for (const Buffer &held : buffers_) {
      Bits &bits = expected[&held];
      for (int64_t i = 0; i < held.count; ++i) bits.push_back(held.get(i));
    }
    std::vector<Bits> inputs(op.inputs);
    for (int k = 0; k < op.inputs; ++k) {
      each_index(views[k], [&](int64_t i) { inputs[k].push_back(views[k].buffer->get(i)); });
    }
    const std::vector<Bits> outputs = dense_backend_->evaluate(op, type, inputs);
    for (int k = 0; k < op.outputs; ++k) {
      const View &output = views[op.inputs + k];
      Bits &bits = expected[output.buffer];
      auto next = outputs[k].begin();
      each_index(output, [&](int64_t i) { bits[i] = *next++; });
    }

    EXPECT_EQ(backend->run(op, views), SLUICE_OK) << describe(op, views);
    for (const auto &[held, bits] : expected) {
      for (int64_t i = 0; i < held->count; ++i) {
        const uint32_t actual = held->get(i);
        if (actual == bits[i] || (is_nan(actual) && is_nan(bits[i]))) continue;
        ADD_FAILURE() << describe(op, views) << ": element " << i << " is " << type.decode(actual)
                      << ", not " << type.decode(bits[i]);
        break;
      }
    }
    buffers_.clear();
  }

  // Gives every operand a view from `make`.
  void expect_same_as_dense_with(const Operation &op, const std::function<View()> &make) {
    std::vector<View> views(op.operands());
    std::ranges::generate(views, make);
    expect_same_as_dense(op, views);
  }

  void SetUp() override {
    BackendTest::SetUp();
    // Its own context, so that a test can change the settings of the one under test.
    if (!backend) return;
    dense_backend_ = open_backend(std::get<0>(GetParam()));
    configure(backend->context());
    configure(dense_backend_->context());
  }

  virtual void configure(sluice_context * /*context*/) {}

 private:
  [[nodiscard]] bool is_nan(uint32_t bits) const { return std::isnan(type.decode(bits)); }

  static std::string describe(const Operation &op, const std::vector<View> &views) {
    ::testing::Message text;
    text << op.name << " on " << views[0].rows << " x " << views[0].cols;
    for (const View &view : views) {
      text << " [" << view.offset << " + " << view.row_stride << "r + " << view.col_stride << "c]";
    }
    return text.GetString();
  }

  std::unique_ptr<Backend> dense_backend_;
  std::deque<Buffer> buffers_;
  Bits pool_;
};

}  // namespace sluice::testing
