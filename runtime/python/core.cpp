// The compiled part of the Python package.
#include <nanobind/stl/array.h>

#include <bit>

#include "runtime/python/call.h"
#include "runtime/python/kernels.h"
#include "runtime/python/routing.h"

NB_MODULE(_core, m) {
  using namespace sluice::python;
  // PyTorch's dispatcher holds the kernels to the end.
  nb::set_leak_warnings(false);
  const nb::exception<Refusal> error(m, "Error", PyExc_ValueError);
  error.attr("__module__") = "sluice";
  // Importing releases the GIL, so it must not be left to a call that another thread may race.
  numpy();
  define_swish(m);
  define_swiglu(m);
  define_fused_swiglu(m);
  m.def("set_numpy_threads", set_numpy_threads);
  m.def("attach_pytorch", attach_pytorch);
  m.def("open_cuda_context", open_cuda_context);
  m.def("attach_routing", attach_routing);
  m.def("make_router", make_router, nb::arg("bare"), nb::arg("recorded"), nb::arg("general"),
        nb::arg("writing") = nb::none(), nb::kw_only(), nb::arg("tensors"), nb::arg("alike"),
        nb::arg("arity"));
  m.def("target", [] {
    const char *name = nullptr;
    require_success(sluice_context_target(nullptr, &name));
    return name;
  });
  m.def("gating_presets", [] {
    return std::bit_cast<std::array<std::array<float, 4>, 3>>(
        std::array{sluice_gating_default(), sluice_gating_gpt_oss(), sluice_gating_deepseek_v4()});
  });
  m.def("step_gating",
        [](float limit) { return std::bit_cast<std::array<float, 4>>(sluice_gating_step(limit)); });
}
