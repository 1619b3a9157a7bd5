// One call of each API function and each of its modes, for promises that all of them make.
#pragma once

#include <deque>

#include "tests/backend_test.h"
#include "tests/support/learnable.h"

namespace sluice::testing {

// Of every view that has the call's own shape.
struct CallLayout {
  int64_t rows, cols;
  int64_t row_stride = cols, col_stride = 1;
};

class AnyCall {
 public:
  AnyCall(Backend &backend, Operation op, const CallLayout &layout, std::mt19937 &random)
      : op(std::move(op)), backend_(backend), layout_(layout), random_(random) {}

  // Each of these adds the next operand.
  AnyCall &tensor(const ElementType &type) { return add(type, layout_); }
  AnyCall &add(const ElementType &type, const CallLayout &layout) {
    const auto [rows, cols, row_stride, col_stride] = layout;
    Buffer &buffer = buffers_.emplace_back(type, rows * row_stride + cols * col_stride + 1);
    if (std::ssize(views) < op.inputs) {
      const Bits pool =
          type.size == 1 ? consecutive(0, 251) : random_values(type, 1009, 0, random_);
      for (int64_t i = 0; i < buffer.count; ++i) buffer.set(i, pool[i % std::ssize(pool)]);
    }
    views.push_back({&buffer, rows, cols, row_stride, col_stride, 0});
    return *this;
  }

  sluice_status run() { return backend_.run(op, views); }
  [[nodiscard]] const Buffer &first_input() const { return buffers_.front(); }

  void fill_outputs(uint8_t byte) {
    for (int k = op.inputs; k < op.operands(); ++k)
      std::memset(buffers_[k].data, byte, buffers_[k].bytes());
  }

  // The elements of every output.
  [[nodiscard]] Bits results() const {
    Bits bits;
    for (const View &view : std::span(views).subspan(op.inputs, op.outputs)) {
      for (int64_t row = 0; row < view.rows; ++row) {
        for (int64_t col = 0; col < view.cols; ++col)
          bits.push_back(view.buffer->get(view.index(row, col)));
      }
    }
    return bits;
  }

  friend std::ostream &operator<<(std::ostream &stream, const AnyCall &call) {
    const auto [rows, cols, row_stride, col_stride] = call.layout_;
    return stream << call.op.name << " on " << rows << " x " << cols << " with strides "
                  << row_stride << ", " << col_stride;
  }

  const Operation op;
  std::vector<View> views;

 private:
  Backend &backend_;
  CallLayout layout_;
  std::mt19937 &random_;
  std::deque<Buffer> buffers_;
};

inline void for_every_call(Backend &backend, const ElementType &type, const CallLayout &layout,
                           std::mt19937 &random, const std::function<void(AnyCall &)> &visit) {
  const auto call_of = [&](const Operation &op) { return AnyCall(backend, op, layout, random); };
  for (const Operation &op : operations()) {
    AnyCall call = call_of(op);
    for (int k = 0; k < op.operands(); ++k) call.tensor(type);
    visit(call);
  }

  Operation backward = learnable_swish_backward();
  backward.outputs = 2;  // the workspace holds no result
  for (const CallLayout &beta : {CallLayout{1, 1}, CallLayout{1, layout.cols},
                                 CallLayout{layout.rows % 3 == 0 ? 3 : 1, 1}}) {
    visit(call_of(learnable_swish()).tensor(type).add(kF32, beta).tensor(type));
    AnyCall call = call_of(backward);
    call.tensor(type).add(kF32, beta).tensor(type).tensor(type).add(kF32, beta);
    int64_t floats = 0;
    check(sluice_learnable_swish_workspace(backend.context(),
                                           sluice_as_input(call.views[0].at(nullptr)),
                                           sluice_as_input(call.views[1].at(nullptr)), &floats));
    visit(call.add(kF32, {1, floats}));
  }

  const auto weighted = [](const sluice_context *context, auto v) {
    sluice_swiglu_options options{.weights = sluice_as_input(v[2])};
    const sluice_input gate = sluice_as_input(v[0]);
    const sluice_input up = sluice_as_input(v[1]);
    if (v.size() == 7) {
      return sluice_fused_swiglu_backward(context, gate, up, &options, sluice_as_input(v[3]), v[4],
                                          v[5], &v[6]);
    }
    if (v.size() == 5) {
      options.scales = v[4];
      options.scaling.group = 32;
    }
    return sluice_fused_swiglu(context, gate, up, &options, v[3]);
  };
  const CallLayout by_row{layout.rows, 1};
  const auto with_weights = [&](AnyCall &&call) -> AnyCall & {
    return call.tensor(type).tensor(type).add(kF32, by_row);
  };
  visit(with_weights(call_of({"weighted", 3, 1, {}, weighted})).tensor(type));
  visit(with_weights(call_of({"weighted backward", 4, 3, {}, weighted}))
            .tensor(type)
            .tensor(type)
            .tensor(type)
            .add(kF32, by_row));
  visit(with_weights(call_of({"weighted mxfp4", 3, 2, {}, weighted}))
            .add(kFp4, {layout.rows, (layout.cols + 1) / 2, layout.row_stride, layout.col_stride})
            .add(kE8m0, {layout.rows, (layout.cols + 31) / 32}));

  const auto look_up = [table = silu_table<int8_t>({0.0625F, 0}, {0.03125F, -119})](
                           const sluice_context *context, auto v) {
    return sluice_lookup(context, sluice_as_input(v[0]), &table, v[1]);
  };
  visit(call_of({"lookup", 1, 1, {}, look_up}).tensor(kI8).tensor(kI8));

  for (const ElementType &codes : {kFp8, kI8}) {
    const auto with_given_scale = [](const sluice_context *context, auto v) {
      return sluice_swiglu_quantize_static(context, sluice_as_input(v[0]), sluice_as_input(v[1]),
                                           nullptr, 0.1F, v[2]);
    };
    visit(call_of({"quantize_static", 2, 1, {}, with_given_scale})
              .tensor(type)
              .tensor(type)
              .tensor(codes));
    for (const int group : {0, 32}) {
      const auto with_own_scales = [group](const sluice_context *context, auto v) {
        return sluice_swiglu_quantize_dynamic(context, sluice_as_input(v[0]), sluice_as_input(v[1]),
                                              nullptr, {group, 0}, v[2], v[3]);
      };
      visit(call_of({"quantize_dynamic", 2, 2, {}, with_own_scales})
                .tensor(type)
                .tensor(type)
                .tensor(codes)
                .add(kF32, {layout.rows, group == 0 ? 1 : (layout.cols + group - 1) / group}));
    }
  }
}

}  // namespace sluice::testing
