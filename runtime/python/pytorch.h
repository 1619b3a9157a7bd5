// PyTorch's tensors, through published interfaces alone, so that one build serves many versions.
#pragma once

#include <optional>

#include "runtime/python/array.h"

namespace sluice::python {

// Comes before the rest. `open_cuda(index)` makes that device's context current, and then calls
// open_cuda_context().
void attach_pytorch(nb::handle torch, nb::handle open_cuda);

const Framework &pytorch();

// Nothing if the tensor's type or device is not Sluice's, or if it has no memory of its own.
std::optional<Array> try_to_read_tensor(nb::handle tensor);

// The context of a device, on PyTorch's current stream. It is valid until Python next runs.
const sluice_context *cuda_context(int device);
void open_cuda_context(int device);

}  // namespace sluice::python
