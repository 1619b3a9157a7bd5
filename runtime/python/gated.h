// The operands that every SwiGLU call begins with.
#pragma once

#include <nanobind/stl/array.h>

#include "runtime/python/call.h"

namespace sluice::python {

inline sluice_gating gating_of(nb::handle given) {
  std::array<float, 4> g{};
  if (!nb::try_cast(given, g)) checks().attr("refuse_type")("gating", given, "a sluice.Gating");
  return {g[0], g[1], g[2], g[3]};
}

// Gate and up are two arrays if `step` is 0. Otherwise the first holds both along its last axis,
// with the columns of each `step` apart: 1 in [gate... | up...], and 2 in [gate, up, gate...].
class Gated : public Arithmetic {
 public:
  Gated(nb::handle gate, nb::handle up, int64_t step = 0)
      : Arithmetic(step == 0 ? "gate" : "gate_up", gate), step_(step) {
    if (!is_packed()) {
      add_input_like_first("up", up);
      return;
    }
    const Extents shape = (*this)[0].shape;
    if (shape.empty() || shape.back() % 2 != 0 || (step != 1 && step != 2))
      checks().attr("half_shape")(gate, step);
    std::ranges::copy(shape, half_shape_.begin());
    half_shape_[shape.size() - 1] /= 2;
  }

  [[nodiscard]] bool is_packed() const { return step_ != 0; }

  // How many of the call's arrays gate and up take, as do their gradients.
  [[nodiscard]] size_t arrays_in_pair() const { return is_packed() ? 1 : 2; }

  [[nodiscard]] Extents result_shape() const {
    const Extents shape = (*this)[0].shape;
    return is_packed() ? Extents(half_shape_.data(), shape.size()) : shape;
  }

  void add_dy(nb::handle dy) {
    if (!is_packed()) return add_input_like_first("dy", dy);
    Array array = read("dy", dy);
    if (!array.has(result_shape(), (*this)[0].dtype))
      checks().attr("like_half")((*this)[0].object, "dy", dy);
    add_input(std::move(array));
  }

  // One of the pair that starts at view `first`.
  [[nodiscard]] sluice_output half(const Views &v, size_t first, sluice_half which) const {
    if (!is_packed()) return v.of[first + which];
    sluice_output both = v.of[first];
    both.cols /= 2;
    if (which == SLUICE_SECOND) both.offset = both.col_stride * (step_ == 1 ? both.cols : 1);
    both.col_stride *= step_;
    return both;
  }

  [[nodiscard]] sluice_input gate(const Views &v) const {
    return sluice_as_input(half(v, 0, SLUICE_FIRST));
  }

  [[nodiscard]] sluice_input up(const Views &v) const {
    return sluice_as_input(half(v, 0, SLUICE_SECOND));
  }

 private:
  int64_t step_;
  std::array<int64_t, kMaxRank> half_shape_;
};

}  // namespace sluice::python
