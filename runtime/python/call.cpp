#include "runtime/python/call.h"

namespace sluice::python {
namespace {

// The library's own messages speak of views and of C functions.
const char *message_of(sluice_status status) {
  switch (status) {
    case SLUICE_ERROR_OVERLAP:
      return "out overlaps an input or another output; it may be exactly an input, or interleave "
             "with one at equal strides";
    case SLUICE_ERROR_SELF_OVERLAP:
      return "out has several elements at one address, as a broadcast or expanded array does";
    case SLUICE_ERROR_INVALID_GATING:
      return "a Gating needs a positive up_limit, a finite up_offset, and a gate_max that is not "
             "NaN";
    case SLUICE_ERROR_INVALID_COUNT:
      return "a count is negative, or more than the T rows that each expert has in [E, T, H]";
    case SLUICE_ERROR_UNKNOWN_TARGET:
      return "the environment variable SLUICE_TARGET names a CPU target that this build lacks";
    default: return sluice_status_message(status);
  }
}

}  // namespace

void require_success(sluice_status status) {
  if (status != SLUICE_OK) throw Refusal(message_of(status));
}

Call::Call(const char *name, nb::handle first)
    : framework_(is_numpy_array(first) ? numpy() : pytorch()), first_name_(name) {
  add_input(framework_.read(first, name));
}

Array Call::read(const char *name, nb::handle object) const {
  Array array = framework_.read(object, name);
  if (array.device != arrays_[0].device)
    checks().attr("same_device")(first_name_, arrays_[0].object, name, object);
  return array;
}

Array Call::read_like(size_t model, const char *name, nb::handle object) const {
  if (object.is(arrays_[model].object)) return arrays_[model];
  Array array = read(name, object);
  if (!array.is_like(arrays_[model]))
    checks().attr("alike")(first_name_, arrays_[model].object, name, object);
  return array;
}

Array Call::empty(Extents shape, sluice_dtype dtype) const {
  return framework_.empty(arrays_[0], shape, dtype);
}

Array Call::row_major(const Array &array, sluice_dtype dtype) const {
  if (array.dtype == dtype && array.is_contiguous()) return array;
  Array copy = empty(array.shape, dtype);
  copy.object[nb::ellipsis()] = array.object;
  return copy;
}

Array Call::output(nb::handle out, Extents shape, sluice_dtype dtype) const {
  if (out.is_none()) return empty(shape, dtype);
  Array array = read("out", out);
  if (!array.has(shape, dtype)) checks().attr("fits_result")(to_list(shape), name_of(dtype), out);
  if (array.is_read_only) throw nb::value_error("out is read-only");
  return array;
}

void Call::copy_live_rows(const Array &from, const Array &to) const {
  if (counts_ == nullptr) {
    to.object[nb::ellipsis()] = from.object;
    return;
  }
  int64_t expert = 0;
  for (const nb::handle count : counts_->object.attr("tolist")()) {
    const nb::slice rows(std::max<Py_ssize_t>(nb::cast<Py_ssize_t>(count), 0));
    const nb::tuple live = nb::make_tuple(expert++, rows);
    to.object[live] = from.object[live];
  }
}

void Call::add_input(Array array) {
  arrays_.at(count_++) = std::move(array);
  ++inputs_;
}

void Call::add_input_like_first(const char *name, nb::handle object) {
  add_input(read_like(0, name, object));
}

nb::object Call::add_output(Array array) {
  if (array.is_read_only) throw nb::value_error("out is read-only");
  return (arrays_.at(count_++) = std::move(array)).object;
}

nb::object Call::add_output_like(size_t model, nb::handle out) {
  return add_output(out.is_none() ? framework_.empty_like(arrays_[model])
                                  : read_like(model, "out", out));
}

const sluice_context *Call::cpu_context() const {
  thread_local Context context;
  context.set_threads(framework_.threads());
  return context.get();
}

}  // namespace sluice::python
