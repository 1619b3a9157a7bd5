#include "tests/support/fused_call.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <ostream>

namespace sluice::testing {
namespace {

enum ViewIndex : uint8_t { kGate, kUp, kWeights, kCounts, kOwnViews };

constexpr uint8_t kUnwrittenByte = 0xa5;

uint32_t unwritten_bits(const ElementType &type) {
  return kUnwrittenByte * 0x01010101U >> (32 - 8 * type.size);
}

// Leaves the element as if it had never been written.
uint32_t remove(const Buffer &buffer, int64_t index) {
  const uint32_t bits = buffer.get(index);
  buffer.set(index, unwritten_bits(buffer.type));
  return bits;
}

int64_t rounded_up(int64_t count, int64_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// One expert's scales in a padded layout, by the formulas of sluice.h.
struct PaddedScales {
  explicit PaddedScales(const FusedCase &c)
      : is_tiled(c.layout == SLUICE_SCALES_TILED),
        has_words(is_tiled || c.scales.value_or(kF32).size == 1),
        rows(rounded_up(c.rows, is_tiled ? 128 : 4)),
        cols(rounded_up(c.groups(), has_words ? 4 : 1)) {}

  [[nodiscard]] int64_t index(int64_t r, int64_t c) const {
    if (is_tiled)
      return (r / 128 * (cols / 4) + c / 4) * 512 + r % 32 * 16 + r % 128 / 32 * 4 + c % 4;
    return has_words ? (c / 4 * rows + r) * 4 + c % 4 : c * rows + r;
  }

  bool is_tiled, has_words;
  int64_t rows, cols;
};

void require(bool holds, const char *failure) {
  if (!holds) throw std::runtime_error(failure);
}

}  // namespace

std::ostream &operator<<(std::ostream &stream, const FusedCase &c) {
  stream << c.experts() << " x " << c.rows << " x " << c.cols << " to " << c.result.name;
  if (c.scales) {
    stream << " with " << c.scales->name << " scales in groups of " << c.scaling.group
           << " and layout " << c.layout << (c.transposed_scales ? ", transposed" : "");
  }
  return stream << (c.weights.empty() ? "" : ", weighted") << (c.counts.empty() ? "" : ", counted")
                << ", beta " << c.gating.beta << ", steps " << c.input_step << " and "
                << c.result_step << ", gap " << c.gap;
}

FusedCall::FusedCall(Backend &backend, const ElementType &type, const FusedCase &c,
                     const Bits &gate, const Bits &up)
    : backend_(backend), type_(type), case_(c) {
  const auto [gates, ups] = halves();
  fill(gates, gate);
  fill(ups, up);
  views_ = {gates, ups, holding(kF32, c.weights),
            holding(kI32, Bits(c.counts.begin(), c.counts.end()))};
  if (!c.weights.empty()) fill(views_[kWeights], c.weights);
}

FusedCall::Result FusedCall::forward() {
  const bool is_fp4 = case_.result.dtype == SLUICE_FP4_E2M1X2;
  const View y =
      unwritten(case_.result, case_.all_rows(), is_fp4 ? (case_.cols + 1) / 2 : case_.cols,
                case_.result_step, case_.gap);
  const View scales = scales_view();
  Bits given;
  for (int64_t expert = 0; expert < case_.experts(); ++expert)
    given.push_back(std::bit_cast<uint32_t>(case_.scale_for(expert * case_.rows)));
  views_.resize(kOwnViews);
  views_.insert(views_.end(), {y, scales, holding(kF32, given)});
  const auto call = [&](const sluice_context *context, auto v) {
    sluice_swiglu_options all = options(v);
    if (case_.scales) all.scales = v[kOwnViews + 1];
    if (case_.scales_by_expert) {
      all.scale_tensor = sluice_as_input(v[kOwnViews + 2]);
    } else {
      all.scale = case_.scale;
    }
    return sluice_fused_swiglu(context, sluice_as_input(v[kGate]), sluice_as_input(v[kUp]), &all,
                               v[kOwnViews]);
  };
  check(backend_.run({.call = call}, views_));

  Result result{take(y), case_.scales ? take_scales(scales) : Bits{}};
  for (const View &view : {y, scales}) expect_no_more_written(view);
  if (!is_fp4) return result;
  const Bits bytes = std::exchange(result.y, {});
  for (size_t i = 0; i < bytes.size(); ++i) {
    result.y.push_back(bytes[i] & 15);
    if (2 * (static_cast<int64_t>(i) % y.cols) + 1 < case_.cols) {
      result.y.push_back(bytes[i] >> 4);
    } else {
      require(bytes[i] >> 4 == 0, "the half byte after an odd row is not 0");
    }
  }
  return result;
}

FusedCall::Gradients FusedCall::backward(const Bits &dy) {
  const View dys = unwritten(type_, case_.all_rows(), case_.cols, case_.result_step, case_.gap);
  fill(dys, dy);
  const auto [dgate, dup] = halves();
  const View dweights = unwritten(kF32, case_.all_rows(), 1, 1, case_.gap);
  views_.resize(kOwnViews);
  views_.insert(views_.end(), {dys, dgate, dup, dweights});
  const bool is_weighted = !case_.weights.empty();
  const auto call = [&](const sluice_context *context, auto v) {
    const sluice_swiglu_options all = options(v);
    const auto own = v.subspan(kOwnViews);
    return sluice_fused_swiglu_backward(context, sluice_as_input(v[kGate]), sluice_as_input(v[kUp]),
                                        &all, sluice_as_input(own[0]), own[1], own[2],
                                        is_weighted ? &own[3] : nullptr);
  };
  check(backend_.run({.call = call}, views_));
  Gradients gradients{take(dgate), take(dup), is_weighted ? take(dweights) : Bits{}};
  for (const View &view : {dgate, dweights}) expect_no_more_written(view);
  return gradients;
}

View FusedCall::unwritten(const ElementType &type, int64_t rows, int64_t cols, int64_t step,
                          int64_t gap) {
  const int64_t row_stride = cols * step + gap;
  Buffer &buffer = buffers_.emplace_back(type, std::max<int64_t>(rows * row_stride, 1));
  std::memset(buffer.data, kUnwrittenByte, buffer.bytes());
  return {&buffer, rows, cols, row_stride, step, 0};
}

std::pair<View, View> FusedCall::halves() {
  const bool is_interleaved = case_.input_step == 2;
  View first = unwritten(type_, case_.all_rows(), case_.cols, case_.input_step,
                         is_interleaved ? 0 : case_.cols * case_.input_step);
  View second = first;
  second.offset = is_interleaved ? 1 : case_.cols * case_.input_step;
  return {first, second};
}

View FusedCall::holding(const ElementType &type, const Bits &column) {
  const View view = unwritten(type, std::ssize(column), 1, 1, case_.gap % 2);
  for (int64_t row = 0; row < view.rows; ++row) view.buffer->set(view.index(row, 0), column[row]);
  return view;
}

void FusedCall::fill(const View &view, const Bits &values) const {
  const uint32_t nan = view.buffer->type.encode(NAN);
  for (int64_t row = 0; row < view.rows; ++row) {
    for (int64_t col = 0; col < view.cols; ++col)
      view.buffer->set(view.index(row, col),
                       case_.is_live(row) ? values[row * view.cols + col] : nan);
  }
}

Bits FusedCall::take(const View &view) const {
  Bits bits(view.rows * view.cols);
  for (int64_t row = 0; row < view.rows; ++row) {
    for (int64_t col = 0; col < view.cols && case_.is_live(row); ++col)
      bits[row * view.cols + col] = remove(*view.buffer, view.index(row, col));
  }
  return bits;
}

View FusedCall::scales_view() {
  if (!case_.scales) return unwritten(kF32, 0, 0);
  if (case_.layout != SLUICE_SCALES_ROW_MAJOR) {
    const PaddedScales padded(case_);
    return unwritten(*case_.scales, 1, case_.experts() * padded.rows * padded.cols);
  }
  View view = unwritten(*case_.scales, case_.all_rows(), case_.groups());
  if (case_.transposed_scales) view = {view.buffer, view.rows, view.cols, 1, view.rows, 0};
  return view;
}

Bits FusedCall::take_scales(const View &view) const {
  if (case_.layout == SLUICE_SCALES_ROW_MAJOR) return take(view);
  const PaddedScales padded(case_);
  Bits bits(case_.all_rows() * case_.groups());
  for (int64_t expert = 0; expert < case_.experts(); ++expert) {
    for (int64_t r = 0; r < padded.rows; ++r) {
      const int64_t row = expert * case_.rows + r;
      if (r < case_.rows && !case_.is_live(row)) continue;
      for (int64_t c = 0; c < padded.cols; ++c) {
        const uint32_t scale =
            remove(*view.buffer, expert * padded.rows * padded.cols + padded.index(r, c));
        if (r < case_.rows && c < case_.groups()) {
          bits[row * case_.groups() + c] = scale;
        } else {
          require(scale == 0, "the padding of the scales is not 0");
        }
      }
    }
  }
  return bits;
}

sluice_swiglu_options FusedCall::options(std::span<const sluice_output> placed) const {
  return {.gating = &case_.gating,
          .weights = case_.weights.empty() ? sluice_input{} : sluice_as_input(placed[kWeights]),
          .counts = case_.counts.empty() ? sluice_input{} : sluice_as_input(placed[kCounts]),
          .scaling = case_.scaling,
          .scale_layout = case_.layout};
}

void FusedCall::expect_no_more_written(const View &view) {
  const Buffer &buffer = *view.buffer;
  for (int64_t i = 0; i < buffer.count; ++i)
    require(buffer.get(i) == unwritten_bits(buffer.type), "written outside the live rows");
}

}  // namespace sluice::testing
