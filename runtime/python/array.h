// A NumPy array or a PyTorch tensor, and what each framework must provide.
#pragma once

#include <nanobind/nanobind.h>
#include <sluice/sluice.h>

#include <algorithm>
#include <numeric>
#include <span>

namespace sluice::python {

namespace nb = nanobind;

using Extents = std::span<const int64_t>;

inline constexpr size_t kMaxRank = 64;
inline constexpr int kCpu = -1;

// Both frameworks give a type the same name.
inline const char *name_of(sluice_dtype dtype) {
  constexpr const char *kNames[] = {
      "float32",       "float16",          "bfloat16",       "int8", "uint8",
      "float8_e4m3fn", "float4_e2m1fn_x2", "float8_e8m0fnu", "int32"};
  return kNames[dtype - SLUICE_F32];
}

inline int64_t bytes_of(sluice_dtype dtype) {
  if (dtype == SLUICE_F32 || dtype == SLUICE_I32) return 4;
  return dtype == SLUICE_F16 || dtype == SLUICE_BF16 ? 2 : 1;
}

inline bool is_floating(sluice_dtype dtype) { return dtype <= SLUICE_BF16; }

struct Array {
  nb::object object;
  nb::object description;  // owns the shape and strides, where the object does not
  void *data;
  sluice_dtype dtype;
  int device;  // kCpu, or the index of a CUDA device
  Extents shape;
  const int64_t *strides;
  bool strides_count_bytes;
  bool is_read_only;

  // In elements. A negative one asks for a copy, which one that splits elements needs too.
  [[nodiscard]] int64_t stride(size_t axis) const {
    if (!strides_count_bytes) return strides[axis];
    return strides[axis] % bytes_of(dtype) == 0 ? strides[axis] / bytes_of(dtype) : -1;
  }

  [[nodiscard]] int64_t size() const {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
  }

  [[nodiscard]] bool has(Extents other_shape, sluice_dtype other_dtype) const {
    return dtype == other_dtype && std::ranges::equal(shape, other_shape);
  }

  [[nodiscard]] bool is_like(const Array &other) const { return has(other.shape, other.dtype); }

  // Unlike is_row_major(), it ignores a stride that leads to no element.
  [[nodiscard]] bool is_contiguous() const {
    int64_t elements = 1;
    for (size_t axis = shape.size(); axis-- > 0; elements *= shape[axis]) {
      if (shape[axis] != 1 && stride(axis) != elements) return size() == 0;
    }
    return true;
  }

  [[nodiscard]] bool is_row_major() const {
    int64_t elements = 1;
    for (size_t axis = shape.size(); axis-- > 0; elements *= shape[axis]) {
      if (stride(axis) != elements) return false;
    }
    return true;
  }
};

class Framework {
 public:
  virtual ~Framework() = default;

  // Refuses anything but one of this framework's arrays, in a type that Sluice knows.
  [[nodiscard]] virtual Array read(nb::handle object, const char *name) const = 0;
  // Row-major, on the device of `beside`.
  [[nodiscard]] virtual Array empty(const Array &beside, Extents shape,
                                    sluice_dtype dtype) const = 0;
  // With its axes in the same order in memory.
  [[nodiscard]] virtual Array empty_like(const Array &model) const = 0;
  [[nodiscard]] virtual int threads() const = 0;
};

const Framework &numpy();
bool is_numpy_array(nb::handle object);
void set_numpy_threads(int threads);

// sluice/_checks.py, which words the errors that PyTorch's meta kernels raise too.
inline nb::module_ checks() { return nb::module_::import_("sluice._checks"); }

inline nb::list to_list(Extents extents) {
  nb::list list;
  for (const int64_t extent : extents) list.append(extent);
  return list;
}

}  // namespace sluice::python
