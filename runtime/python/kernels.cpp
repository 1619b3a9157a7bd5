#include "runtime/python/kernels.h"

#include <nanobind/stl/array.h>

#include <vector>

#include "runtime/python/call.h"

namespace sluice::python {
namespace {

using nb::handle;
using nb::object;

sluice_gating gating_of(handle given) {
  std::array<float, 4> g{};
  if (!nb::try_cast(given, g)) checks().attr("refuse_type")("gating", given, "a sluice.Gating");
  return {g[0], g[1], g[2], g[3]};
}

sluice_dtype dtype_from_check(const object &code) {
  return static_cast<sluice_dtype>(nb::cast<int>(code));
}

// Begins a call whose first input is of a type that the arithmetic takes.
struct Arithmetic : Call {
  Arithmetic(const char *name, handle first) : Call(name, first) {
    if (bytes_of((*this)[0].dtype) == 1) checks().attr("floating")(name, first);
  }
};

// ---- SiLU and Swish

object unary(handle x, handle out, const auto &kernel) {
  Arithmetic call("x", x);
  object y = call.add_output_like(0, out);
  call.run(collapse, [&](auto *c, auto &v) { return kernel(c, v.in(0), v.of[1]); });
  return y;
}

object derivative(handle x, handle dy, handle out, const auto &kernel) {
  Arithmetic call("x", x);
  call.add_input_like_first("dy", dy);
  object dx = call.add_output_like(0, out);
  call.run(collapse, [&](auto *c, auto &v) { return kernel(c, v.in(0), v.in(1), v.of[2]); });
  return dx;
}

auto with_beta(auto *kernel, float beta) {
  return [=](auto *c, sluice_input x, auto... rest) { return kernel(c, x, beta, rest...); };
}

object silu(handle x, handle out) { return unary(x, out, sluice_silu); }

object swish(handle x, float beta, handle out) {
  return unary(x, out, with_beta(sluice_swish, beta));
}

object silu_backward(handle x, handle dy, handle out) {
  return derivative(x, dy, out, sluice_silu_backward);
}

object swish_backward(handle x, float beta, handle dy, handle out) {
  return derivative(x, dy, out, with_beta(sluice_swish_backward, beta));
}

object swish_second_derivative(handle x, float beta, handle dy, handle out) {
  return derivative(x, dy, out, with_beta(sluice_swish_second_derivative, beta));
}

// ---- Swish with a beta for each channel

struct Betas {
  Array array;
  size_t axis;  // past the last for a single beta

  Betas(const Call &call, handle beta, int64_t given_axis)
      : array(call.row_major(call.read("beta", beta))),
        axis(nb::cast<size_t>(checks().attr("channel_axis")(call[0].object, beta, given_axis))) {}

  [[nodiscard]] auto flatten() const {
    return [this](std::span<const Array> arrays) { return collapse_around(arrays, axis); };
  }
};

sluice_output view_of_betas(const Array &betas, const Views &views) {
  const int64_t count = betas.shape[0];
  return sluice_dense_output(betas.data, SLUICE_F32, views.channels_are_cols ? 1 : count,
                             views.channels_are_cols ? count : 1);
}

object learnable_swish(handle x, handle beta, int64_t axis, handle out) {
  Arithmetic call("x", x);
  const Betas betas(call, beta, axis);
  object y = call.add_output_like(0, out);
  call.run(betas.flatten(), [&](auto *c, auto &v) {
    return sluice_learnable_swish(c, v.in(0), sluice_as_input(view_of_betas(betas.array, v)),
                                  v.of[1]);
  });
  return y;
}

object learnable_swish_backward(handle x, handle beta, int64_t axis, handle dy, handle out) {
  Arithmetic call("x", x);
  const Betas betas(call, beta, axis);
  call.add_input_like_first("dy", dy);
  const object dx = call.add_output_like(0, out);
  const Array dbeta = call.empty(betas.array.shape, SLUICE_F32);
  call.with_views(betas.flatten(), [&](const Views &v) {
    const sluice_input values = sluice_as_input(view_of_betas(betas.array, v));
    int64_t floats = 0;
    call.launch(
        [&](auto *c) { return sluice_learnable_swish_workspace(c, v.in(0), values, &floats); });
    const auto workspace =
        floats == 0 ? std::nullopt : std::optional(call.empty({&floats, 1}, SLUICE_F32));
    call.launch([&](auto *c) {
      return sluice_learnable_swish_backward(c, v.in(0), values, v.in(1), v.of[2],
                                             view_of_betas(dbeta, v),
                                             workspace ? workspace->data : nullptr, floats);
    });
  });
  return nb::make_tuple(dx, dbeta.object);
}

// ---- SwiGLU

struct Gated : Arithmetic {
  Gated(handle gate, handle up) : Arithmetic("gate", gate) { add_input_like_first("up", up); }
};

object swiglu(handle gate, handle up, handle given, handle out) {
  const sluice_gating gating = gating_of(given);
  Gated call(gate, up);
  object y = call.add_output_like(0, out);
  call.run(collapse,
           [&](auto *c, auto &v) { return sluice_swiglu(c, v.in(0), v.in(1), &gating, v.of[2]); });
  return y;
}

object swiglu_backward(handle gate, handle up, handle given, handle dy, handle dgate_out,
                       handle dup_out) {
  const sluice_gating gating = gating_of(given);
  Gated call(gate, up);
  call.add_input_like_first("dy", dy);
  const object dgate = call.add_output_like(0, dgate_out);
  const object dup = call.add_output_like(1, dup_out);
  call.run(collapse, [&](auto *c, auto &v) {
    return sluice_swiglu_backward(c, v.in(0), v.in(1), &gating, v.in(2), v.of[3], v.of[4]);
  });
  return nb::make_tuple(dgate, dup);
}

object swiglu_backward_with_result(handle gate, handle up, handle given, handle dy, handle out) {
  const sluice_gating gating = gating_of(given);
  Gated call(gate, up);
  call.add_input_like_first("dy", dy);
  const object dgate = call.add_output_like(0, nb::none());
  const object dup = call.add_output_like(1, nb::none());
  const object y = call.add_output_like(0, out);
  call.run(collapse, [&](auto *c, auto &v) {
    return sluice_swiglu_backward_with_result(c, v.in(0), v.in(1), &gating, v.in(2), v.of[3],
                                              v.of[4], v.of[5]);
  });
  return nb::make_tuple(y, dgate, dup);
}

// ---- SwiGLU on one array that holds gate and up along its last axis

// The columns of each are `step` apart: 1 in [gate... | up...], and 2 in [gate, up, gate...].
class Packed : public Arithmetic {
 public:
  Packed(handle gate_up, int64_t step) : Arithmetic("gate_up", gate_up), step_(step) {
    const Extents shape = (*this)[0].shape;
    if (shape.empty() || shape.back() % 2 != 0 || (step != 1 && step != 2))
      checks().attr("half_shape")(gate_up, step);
    std::ranges::copy(shape, half_shape_.begin());
    half_shape_[shape.size() - 1] /= 2;
  }

  void add_dy(handle dy) { add_input(read_half("dy", dy)); }

  object add_result(handle out) {
    return add_output(out.is_none() ? empty(half_shape(), (*this)[0].dtype)
                                    : read_half("out", out));
  }

  object add_gradient() { return add_output(empty((*this)[0].shape, (*this)[0].dtype)); }

  [[nodiscard]] sluice_output half(sluice_output both, sluice_half which) const {
    both.cols /= 2;
    if (which == SLUICE_SECOND) both.offset = both.col_stride * (step_ == 1 ? both.cols : 1);
    both.col_stride *= step_;
    return both;
  }

  [[nodiscard]] sluice_input gate(const Views &v) const {
    return sluice_as_input(half(v.of[0], SLUICE_FIRST));
  }

  [[nodiscard]] sluice_input up(const Views &v) const {
    return sluice_as_input(half(v.of[0], SLUICE_SECOND));
  }

 private:
  [[nodiscard]] Extents half_shape() const { return {half_shape_.data(), (*this)[0].shape.size()}; }

  [[nodiscard]] Array read_half(const char *name, handle given) const {
    Array array = read(name, given);
    if (array.dtype != (*this)[0].dtype || !std::ranges::equal(array.shape, half_shape()))
      checks().attr("like_half")((*this)[0].object, name, given);
    return array;
  }

  int64_t step_;
  std::array<int64_t, kMaxRank> half_shape_;
};

object packed_swiglu(handle gate_up, handle given, int64_t step) {
  const sluice_gating gating = gating_of(given);
  Packed call(gate_up, step);
  object y = call.add_result(nb::none());
  call.run(collapse_rows, [&](auto *c, auto &v) {
    return sluice_swiglu(c, call.gate(v), call.up(v), &gating, v.of[1]);
  });
  return y;
}

object packed_swiglu_backward(handle gate_up, handle given, int64_t step, handle dy) {
  const sluice_gating gating = gating_of(given);
  Packed call(gate_up, step);
  call.add_dy(dy);
  object gradient = call.add_gradient();
  call.run(collapse_rows, [&](auto *c, auto &v) {
    return sluice_swiglu_backward(c, call.gate(v), call.up(v), &gating, v.in(1),
                                  call.half(v.of[2], SLUICE_FIRST),
                                  call.half(v.of[2], SLUICE_SECOND));
  });
  return gradient;
}

object packed_swiglu_backward_with_result(handle gate_up, handle given, int64_t step, handle dy,
                                          handle out) {
  const sluice_gating gating = gating_of(given);
  Packed call(gate_up, step);
  call.add_dy(dy);
  const object gradient = call.add_gradient();
  const object y = call.add_result(out);
  call.run(collapse_rows, [&](auto *c, auto &v) {
    return sluice_swiglu_backward_with_result(c, call.gate(v), call.up(v), &gating, v.in(1),
                                              call.half(v.of[2], SLUICE_FIRST),
                                              call.half(v.of[2], SLUICE_SECOND), v.of[3]);
  });
  return nb::make_tuple(y, gradient);
}

// ---- Quantised

sluice_table swish_table(int dtype, float x_scale, int32_t x_zero, float y_scale, int32_t y_zero,
                         float beta) {
  sluice_table table;
  require_success(sluice_swish_table(static_cast<sluice_dtype>(dtype), {x_scale, x_zero}, beta,
                                     {y_scale, y_zero}, &table));
  return table;
}

object lookup(handle x, handle dtype, handle x_scale, handle x_zero, handle y_scale, handle y_zero,
              handle beta, handle out) {
  const object prepare = nb::module_::import_("sluice._table").attr("prepared");
  const auto table = nb::cast<sluice_table>(prepare(dtype, x_scale, x_zero, y_scale, y_zero, beta));
  Call call("x", x);
  if (call[0].dtype != table.dtype) checks().attr("fits_table")(x, dtype);
  object y = call.add_output_like(0, out);
  call.run(collapse, [&](auto *c, auto &v) { return sluice_lookup(c, v.in(0), &table, v.of[1]); });
  return y;
}

object add_codes(Call &call, handle dtype) {
  return call.add_output(
      call.empty(call[0].shape, dtype_from_check(checks().attr("quantized_code")(dtype))));
}

object swiglu_quantize_static(handle gate, handle up, handle given, handle dtype, float scale) {
  const sluice_gating gating = gating_of(given);
  Gated call(gate, up);
  object codes = add_codes(call, dtype);
  call.run(collapse, [&](auto *c, auto &v) {
    return sluice_swiglu_quantize_static(c, v.in(0), v.in(1), &gating, scale, v.of[2]);
  });
  return codes;
}

object swiglu_quantize_dynamic(handle gate, handle up, handle given, handle dtype, int32_t group,
                               bool power_of_two) {
  const sluice_gating gating = gating_of(given);
  Gated call(gate, up);
  const object codes = add_codes(call, dtype);
  std::vector<int64_t> shape;
  for (const handle extent : checks().attr("scales_shape")(gate, group))
    shape.push_back(nb::cast<int64_t>(extent));
  const object scales = call.add_output(call.empty(shape, SLUICE_F32));
  call.run(collapse_rows, [&](auto *c, auto &v) {
    return sluice_swiglu_quantize_dynamic(c, v.in(0), v.in(1), &gating,
                                          {group, power_of_two ? 1 : 0}, v.of[2], v.of[3]);
  });
  return nb::make_tuple(codes, scales);
}

}  // namespace

void define_kernels(nb::module_ &m) {
  // None is let through, to be refused by name. Without any annotation, nanobind would also refuse
  // the empty keywords that PyTorch's dispatcher passes.
  const auto in = nb::arg().none();
  const auto out = nb::arg() = nb::none();
  m.def("silu", silu, in, out);
  m.def("swish", swish, in, in, out);
  m.def("silu_backward", silu_backward, in, in, out);
  m.def("swish_backward", swish_backward, in, in, in, out);
  m.def("swish_second_derivative", swish_second_derivative, in, in, in, out);
  m.def("learnable_swish", learnable_swish, in, in, in, out);
  m.def("learnable_swish_backward", learnable_swish_backward, in, in, in, in, out);
  m.def("swiglu", swiglu, in, in, in, out);
  m.def("swiglu_backward", swiglu_backward, in, in, in, in, out, out);
  m.def("swiglu_backward_with_result", swiglu_backward_with_result, in, in, in, in, out);
  m.def("packed_swiglu", packed_swiglu, in, in, in);
  m.def("packed_swiglu_backward", packed_swiglu_backward, in, in, in, in);
  m.def("packed_swiglu_backward_with_result", packed_swiglu_backward_with_result, in, in, in, in,
        out);
  const nb::class_<sluice_table> table(m, "PreparedTable");
  m.def("swish_table", swish_table);
  m.def("lookup", lookup, in, in, in, in, in, in, in, out);
  m.def("swiglu_quantize_static", swiglu_quantize_static, in, in, in, in, in);
  m.def("swiglu_quantize_dynamic", swiglu_quantize_dynamic, in, in, in, in, in, in);
}

}  // namespace sluice::python
