// A call of the learnable Swish on random tensors.
#pragma once

#include "tests/backend_test.h"
#include "tests/support/learnable.h"

namespace sluice::testing {

struct LearnableShape {
  int64_t rows, cols, beta_rows, beta_cols;
  int64_t row_stride = cols, col_stride = 1;
};

inline std::ostream &operator<<(std::ostream &stream, const LearnableShape &shape) {
  return stream << shape.rows << " x " << shape.cols << " with beta " << shape.beta_rows << " x "
                << shape.beta_cols;
}

class LearnableCall {
 public:
  LearnableCall(Backend &backend, const ElementType &type, const LearnableShape &shape,
                std::mt19937 &random)
      : shape(shape),
        x(type, span()),
        dy(type, span()),
        result(type, span()),
        beta(kF32, 2 * channels() + 1),
        dbeta(kF32, 3 * channels() + 1),
        backend_(backend),
        workspace_(kF32, workspace_floats(backend) + 1) {
    for (const Buffer *tensor : {&x, &dy}) {
      const Bits pool = random_values(type, 10007, 0, random);
      for (int64_t i = 0; i < tensor->count; ++i) tensor->set(i, pool[i % std::ssize(pool)]);
    }
    std::uniform_real_distribution<double> betas(-1, 3);
    for (int64_t i = 0; i < beta.count; ++i) beta.set(i, kF32.encode(betas(random)));
    for (int64_t i = 0; i < dbeta.count; ++i) dbeta.set(i, kF32.encode(99));
  }

  [[nodiscard]] View view(Buffer &tensor) const {
    return {&tensor, shape.rows, shape.cols, shape.row_stride, shape.col_stride, 0};
  }
  [[nodiscard]] View channel_view(Buffer &tensor, int64_t step) const {
    return {&tensor, shape.beta_rows, shape.beta_cols, step, step, 0};
  }
  [[nodiscard]] std::vector<View> backward_views() {
    return {view(x),      channel_view(beta, 2),  view(dy),
            view(result), channel_view(dbeta, 3), {&workspace_, 1, workspace_.count - 1, 0, 1, 0}};
  }

  sluice_status forward() {
    return backend_.run(learnable_swish(), {view(x), channel_view(beta, 2), view(result)});
  }
  sluice_status backward() { return backend_.run(learnable_swish_backward(), backward_views()); }

  [[nodiscard]] int64_t channels() const { return shape.beta_rows * shape.beta_cols; }
  [[nodiscard]] float beta_of(int64_t channel) const {
    return static_cast<float>(kF32.decode(beta.get(2 * channel)));
  }
  [[nodiscard]] double dbeta_of(int64_t channel) const {
    return kF32.decode(dbeta.get(3 * channel));
  }

  // Calls `visit(index, channel)` for each element.
  void each(const auto &visit) const {
    for (int64_t row = 0; row < shape.rows; ++row) {
      for (int64_t col = 0; col < shape.cols; ++col) {
        visit(row * shape.row_stride + col * shape.col_stride,
              shape.beta_cols > 1 ? col : row % shape.beta_rows);
      }
    }
  }

  // After forward(), on three of the channels.
  void expect_bits_of_swish() const {
    for (const int64_t wanted : {int64_t{0}, channels() / 2, channels() - 1}) {
      Bits inputs;
      Bits outputs;
      each([&](int64_t i, int64_t channel) {
        if (channel != wanted || std::isnan(x.type.decode(x.get(i)))) return;
        inputs.push_back(x.get(i));
        outputs.push_back(result.get(i));
      });
      if (inputs.empty()) continue;
      ASSERT_EQ(outputs, backend_.evaluate(swish(beta_of(wanted)), x.type, {inputs})[0]) << shape;
    }
  }

  void expect_accurate_dbeta() const {
    std::vector<std::array<double, 2>> sums(channels());  // of the terms, and of their magnitudes
    each([&](int64_t i, int64_t channel) {
      const double term =
          exact_beta_slope(x.type.decode(x.get(i)), beta_of(channel)) * x.type.decode(dy.get(i));
      sums[channel][0] += term;
      sums[channel][1] += std::abs(term);
    });
    for (int64_t channel = 0; channel < channels(); ++channel) {
      ASSERT_NEAR(dbeta_of(channel), sums[channel][0], 1e-6 * sums[channel][1] + 0x1p-140)
          << shape << ", channel " << channel;
      ASSERT_EQ(dbeta.get(3 * channel + 1), kF32.encode(99))
          << "wrote between the elements of dbeta";
    }
  }

  const LearnableShape shape;
  Buffer x, dy, result, beta, dbeta;

 private:
  [[nodiscard]] int64_t span() const {
    return shape.rows * shape.row_stride + shape.cols * shape.col_stride + 1;
  }

  int64_t workspace_floats(Backend &backend) {
    int64_t floats = 0;
    check(sluice_learnable_swish_workspace(backend.context(), sluice_as_input(view(x).at(nullptr)),
                                           sluice_as_input(channel_view(beta, 2).at(nullptr)),
                                           &floats));
    return floats;
  }

  Backend &backend_;
  Buffer workspace_;
};

}  // namespace sluice::testing
