#include "runtime/python/routing.h"

#include <nanobind/stl/vector.h>

#include "runtime/python/pytorch.h"

namespace sluice::python {
namespace {

// These call Python without nanobind's checks, which would add a third to the time.
bool is_true(PyObject *answer) {
  if (answer == nullptr) throw nb::python_error();
  const bool truth = answer == Py_True || (answer != Py_False && PyObject_IsTrue(answer) == 1);
  Py_DECREF(answer);
  return truth;
}

bool ask(nb::handle function) { return is_true(PyObject_CallNoArgs(function.ptr())); }

bool ask(nb::handle function, PyObject *argument) {
  return is_true(PyObject_Vectorcall(function.ptr(), &argument, 1, nullptr));
}

struct PyTorchNames {
  nb::object tensor_type, parameter_type;
  nb::object is_neg, is_grad_enabled, has_torch_function;
  std::vector<nb::object> watchers;
  nb::object forward_ad, dual_level;
  nb::object requires_grad = nb::steal(PyUnicode_InternFromString("requires_grad"));

  [[nodiscard]] bool is_plain_type(nb::handle object) const {
    return object.type().is(tensor_type) || object.type().is(parameter_type);
  }

  [[nodiscard]] bool is_watched(PyObject *plain_tensor) const {
    return ask(has_torch_function, plain_tensor) ||
           std::ranges::any_of(watchers, [](nb::handle watcher) { return ask(watcher); }) ||
           PyLong_AsLong(nb::getattr(forward_ad, dual_level).ptr()) >= 0;
  }
};

// Never destroyed, since Python may have shut down by then.
const PyTorchNames *names = nullptr;

struct Router {
  nb::object bare, recorded, general, writing;
  std::vector<size_t> tensors;
  size_t alike, arity;

  [[nodiscard]] const nb::object &choose(std::span<PyObject *const> arguments) const {
    if (arguments.size() > arity) return writing;
    std::optional<Array> first;
    bool requires_grad = false;
    for (const size_t k : tensors) {
      if (k >= arguments.size() || (arguments[k] == Py_None && first)) continue;
      PyObject *tensor = arguments[k];
      if (!names->is_plain_type(tensor) || (!first && names->is_watched(tensor))) return general;
      std::optional<Array> array = try_to_read_tensor(tensor);
      if (!array || ask(names->is_neg, tensor)) return general;
      if (k < alike && first && !array->is_like(*first)) return general;
      requires_grad =
          requires_grad || is_true(PyObject_GetAttr(tensor, names->requires_grad.ptr()));
      if (!first) first = std::move(array);
    }
    return requires_grad && ask(names->is_grad_enabled) ? recorded : bare;
  }
};

PyObject *route(PyObject *capsule, PyObject *const *arguments, Py_ssize_t given) {
  const auto &router = *static_cast<const Router *>(PyCapsule_GetPointer(capsule, nullptr));
  auto count = static_cast<size_t>(given);
  while (count > router.arity && arguments[count - 1] == Py_None) --count;
  try {
    return PyObject_Vectorcall(router.choose({arguments, count}).ptr(), arguments, count, nullptr);
  } catch (nb::python_error &error) {
    error.restore();
    return nullptr;
  }
}

}  // namespace

void attach_routing(nb::handle torch, nb::handle internals) {
  names = new PyTorchNames{
      .tensor_type = torch.attr("Tensor"),
      .parameter_type = torch.attr("nn").attr("Parameter"),
      .is_neg = torch.attr("Tensor").attr("is_neg"),
      .is_grad_enabled = torch.attr("is_grad_enabled"),
      .has_torch_function = torch.attr("overrides").attr("has_torch_function_unary"),
      .watchers = nb::cast<std::vector<nb::object>>(internals.attr("WATCHERS")),
      .forward_ad = torch.attr("autograd").attr("forward_ad"),
      .dual_level = internals.attr("DUAL_LEVEL"),
  };
}

nb::object make_router(nb::object bare, nb::object recorded, nb::object general, nb::object writing,
                       nb::handle tensors, size_t alike, size_t arity) {
  static PyMethodDef method{"route",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(route)),
                            METH_FASTCALL, nullptr};
  const nb::capsule router(
      new Router{std::move(bare), std::move(recorded), std::move(general), std::move(writing),
                 nb::cast<std::vector<size_t>>(tensors), alike, arity},
      [](void *owned) noexcept { delete static_cast<Router *>(owned); });
  nb::object function = nb::steal(PyCFunction_New(&method, router.ptr()));
  if (!function.is_valid()) throw nb::python_error();
  return function;
}

}  // namespace sluice::python
