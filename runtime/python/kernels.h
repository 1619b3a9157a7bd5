// The kernels' bindings. Each takes NumPy arrays or plain tensors, in the order of its PyTorch
// operator's schema, and then any outputs that the caller has.
#pragma once

#include <nanobind/nanobind.h>

namespace sluice::python {

void define_swish(nanobind::module_ &module);
void define_swiglu(nanobind::module_ &module);
void define_fused_swiglu(nanobind::module_ &module);

// None is let through, to be refused by name. Without any annotation, nanobind would also refuse
// the empty keywords that PyTorch's dispatcher passes.
inline auto annotations() {
  return std::pair(nanobind::arg().none(), nanobind::arg() = nanobind::none());
}

}  // namespace sluice::python
