// NumPy's arrays, through its C array interface: DLPack and buffers cannot carry ml_dtypes' types.
#include <array>

#include "runtime/python/array.h"

namespace sluice::python {
namespace {

// What the capsule of `__array_struct__` holds.
struct ArrayInterface {
  int two, rank;
  char kind;
  int item_size, flags;
  const int64_t *shape, *strides;
  void *data;
};
constexpr int kWriteable = 0x400;

// The handles are never released, since Python may have shut down by then.
class NumPy final : public Framework {
 public:
  Array read(nb::handle object, const char *name) const override {
    if (!owns(object)) checks().attr("refuse_type")(name, object, "a NumPy array");
    const sluice_dtype dtype = code_of(object.attr("dtype"), name);
    const auto capsule = nb::cast<nb::capsule>(object.attr("__array_struct__"));
    const auto &found = *static_cast<const ArrayInterface *>(capsule.data());
    return {nb::borrow(object),
            capsule,
            found.data,
            dtype,
            kCpu,
            Extents(found.shape, found.rank),
            found.strides,
            true,
            (found.flags & kWriteable) == 0};
  }

  [[nodiscard]] Array empty(const Array & /*beside*/, Extents shape,
                            sluice_dtype dtype) const override {
    nb::handle &type = types_[dtype - SLUICE_F32];
    if (!type) type = checks().attr("numpy_dtype")(name_of(dtype)).release();
    return read(module_.attr("empty")(to_list(shape), type), "a result");
  }

  [[nodiscard]] Array empty_like(const Array &model) const override {
    return read(module_.attr("empty_like")(model.object), "a result");
  }

  [[nodiscard]] int threads() const override { return thread_count; }

  [[nodiscard]] bool owns(nb::handle object) const {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject *>(ndarray_.ptr()));
  }

  int thread_count = 1;

 private:
  sluice_dtype code_of(const nb::object &dtype, const char *name) const {
    if (!codes_.contains(dtype)) codes_[dtype] = checks().attr("dtype_code")(name, dtype);
    return static_cast<sluice_dtype>(nb::cast<int>(codes_[dtype]));
  }

  nb::handle module_ = nb::module_::import_("numpy").release();
  nb::handle ndarray_ = nb::getattr(module_, "ndarray").release();
  nb::dict &codes_ = *new nb::dict;
  mutable std::array<nb::handle, SLUICE_I32> types_;
};

NumPy &instance() {
  static NumPy framework;
  return framework;
}

}  // namespace

const Framework &numpy() { return instance(); }
bool is_numpy_array(nb::handle object) { return instance().owns(object); }
void set_numpy_threads(int threads) { instance().thread_count = threads; }

}  // namespace sluice::python
