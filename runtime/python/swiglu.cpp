// The bindings of SwiGLU, for calls that have no option but a gating.
#include "runtime/python/gated.h"
#include "runtime/python/kernels.h"

namespace sluice::python {
namespace {

using nb::handle;
using nb::object;

// ---- On two arrays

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

// ---- On one array that holds gate and up along its last axis

object packed_swiglu(handle gate_up, handle given, int64_t step) {
  const sluice_gating gating = gating_of(given);
  Gated call(gate_up, nb::none(), step);
  object y = call.add_output(call.empty(call.result_shape(), call[0].dtype));
  call.run(collapse_rows, [&](auto *c, auto &v) {
    return sluice_swiglu(c, call.gate(v), call.up(v), &gating, v.of[1]);
  });
  return y;
}

object packed_swiglu_backward(handle gate_up, handle given, int64_t step, handle dy) {
  const sluice_gating gating = gating_of(given);
  Gated call(gate_up, nb::none(), step);
  call.add_dy(dy);
  object gradient = call.add_output(call.empty(call[0].shape, call[0].dtype));
  call.run(collapse_rows, [&](auto *c, auto &v) {
    return sluice_swiglu_backward(c, call.gate(v), call.up(v), &gating, v.in(1),
                                  call.half(v, 2, SLUICE_FIRST), call.half(v, 2, SLUICE_SECOND));
  });
  return gradient;
}

object packed_swiglu_backward_with_result(handle gate_up, handle given, int64_t step, handle dy,
                                          handle out) {
  const sluice_gating gating = gating_of(given);
  Gated call(gate_up, nb::none(), step);
  call.add_dy(dy);
  const object gradient = call.add_output(call.empty(call[0].shape, call[0].dtype));
  const object y = call.add_output(call.output(out, call.result_shape(), call[0].dtype));
  call.run(collapse_rows, [&](auto *c, auto &v) {
    return sluice_swiglu_backward_with_result(c, call.gate(v), call.up(v), &gating, v.in(1),
                                              call.half(v, 2, SLUICE_FIRST),
                                              call.half(v, 2, SLUICE_SECOND), v.of[3]);
  });
  return nb::make_tuple(y, gradient);
}

}  // namespace

void define_swiglu(nb::module_ &m) {
  const auto [in, out] = annotations();
  m.def("swiglu", swiglu, in, in, in, out);
  m.def("swiglu_backward", swiglu_backward, in, in, in, in, out, out);
  m.def("swiglu_backward_with_result", swiglu_backward_with_result, in, in, in, in, out);
  m.def("packed_swiglu", packed_swiglu, in, in, in);
  m.def("packed_swiglu_backward", packed_swiglu_backward, in, in, in, in);
  m.def("packed_swiglu_backward_with_result", packed_swiglu_backward_with_result, in, in, in, in,
        out);
}

}  // namespace sluice::python
