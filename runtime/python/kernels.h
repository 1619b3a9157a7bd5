#pragma once

#include <nanobind/nanobind.h>

namespace sluice::python {

// Each takes NumPy arrays or plain tensors, in the order of its PyTorch operator's schema, and then
// any outputs that the caller has.
void define_kernels(nanobind::module_ &module);

}  // namespace sluice::python
