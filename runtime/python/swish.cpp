// The bindings of SiLU and Swish.
#include "runtime/python/call.h"
#include "runtime/python/kernels.h"

namespace sluice::python {
namespace {

using nb::handle;
using nb::object;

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
      : array(call.read("beta", beta)),
        axis(nb::cast<size_t>(checks().attr("channel_axis")(call[0].object, beta, given_axis))) {
    array = call.row_major(array, SLUICE_F32);
  }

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

// ---- On 8-bit integers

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

}  // namespace

void define_swish(nb::module_ &m) {
  const auto [in, out] = annotations();
  m.def("silu", silu, in, out);
  m.def("swish", swish, in, in, out);
  m.def("silu_backward", silu_backward, in, in, out);
  m.def("swish_backward", swish_backward, in, in, in, out);
  m.def("swish_second_derivative", swish_second_derivative, in, in, in, out);
  m.def("learnable_swish", learnable_swish, in, in, in, out);
  m.def("learnable_swish_backward", learnable_swish_backward, in, in, in, in, out);
  const nb::class_<sluice_table> table(m, "PreparedTable");
  m.def("swish_table", swish_table);
  m.def("lookup", lookup, in, in, in, in, in, in, in, out);
}

}  // namespace sluice::python
