// Chooses a path for each call on tensors. In Python, choosing would cost more than a row of work.
#pragma once

#include <nanobind/nanobind.h>

namespace sluice::python {

// Comes first. sluice/torch/_internals.py is the module of PyTorch's private names.
void attach_routing(nanobind::handle torch, nanobind::handle internals);

// A function that passes its arguments on to one of four. `tensors` has
// the positions of the tensors among them; after the first, a None is ignored.
//
//   writing   if there are more than `arity` arguments, not counting any Nones at the end
//   general   unless each is a plain tensor whose memory holds its values, the first `alike` have
//             one shape and type, and no mode, tracer or transform is on
//   recorded  otherwise, if autograd must record the call
//   bare      otherwise
nanobind::object make_router(nanobind::object bare, nanobind::object recorded,
                             nanobind::object general, nanobind::object writing,
                             nanobind::handle tensors, size_t alike, size_t arity);

}  // namespace sluice::python
