#include "runtime/python/pytorch.h"

#include <dlfcn.h>
#include <nanobind/ndarray.h>
#include <sluice/cuda.h>
#include <sys/mman.h>

#include <array>
#include <bit>
#include <map>
#include <string>

#include "runtime/python/call.h"

namespace sluice::python {
namespace {

// The table of DLPack's C exchange API, version 1. A function returns 0, or sets a Python error.
struct Exchange {
  uint32_t major, minor;
  void *older_table, *allocate, *export_owned, *import_owned;
  int (*describe)(PyObject *tensor, nb::dlpack::dltensor *description);
  int (*current_stream)(int32_t device_type, int32_t device, void **stream);
};

std::optional<sluice_dtype> dtype_from_dlpack(nb::dlpack::dtype dtype) {
  constexpr nb::dlpack::dtype kTypes[] = {{2, 32, 1}, {2, 16, 1}, {4, 16, 1}, {0, 8, 1}, {1, 8, 1},
                                          {10, 8, 1}, {17, 4, 2}, {14, 8, 1}, {0, 32, 1}};
  const auto *found = std::ranges::find(kTypes, dtype);
  if (found == std::end(kTypes)) return std::nullopt;
  return static_cast<sluice_dtype>(SLUICE_F32 + (found - kTypes));
}

// Makes CPU tensors through PyTorch's stable C ABI, in half the time that torch.empty takes.
class StableAllocator {
 public:
  // The ABI can hand a tensor to Python from PyTorch 2.14, and gains types with each version.
  [[nodiscard]] bool can_make(sluice_dtype dtype) const {
    return to_python_ != nullptr && dtypes_[dtype - SLUICE_F32] != nullptr;
  }

  // Its object is null if there is no memory.
  [[nodiscard]] Array empty(Extents shape, sluice_dtype dtype) const {
    std::array<int64_t, kMaxRank> strides;
    int64_t elements = 1;
    for (size_t axis = shape.size(); axis-- > 0; elements *= std::max<int64_t>(shape[axis], 1))
      strides[axis] = elements;
    void *tensor = nullptr;
    PyObject *object = nullptr;
    Array array{.dtype = dtype, .device = kCpu};
    if (empty_strided_(std::ssize(shape), shape.data(), strides.data(),
                       dtypes_[dtype - SLUICE_F32](), cpu_(), -1, &tensor) == 0) {
      const int64_t *own_shape = nullptr;
      get_data_(tensor, &array.data);
      get_shape_(tensor, &own_shape);
      get_strides_(tensor, &array.strides);
      to_python_(tensor, nullptr, &object);
      release_(tensor);
      array.shape = {own_shape, shape.size()};
      array.object = nb::steal(object);
    }
    return array;
  }

 private:
  template <typename Function>
  Function *find(const std::string &name) const {
    return library_ == nullptr ? nullptr
                               : reinterpret_cast<Function *>(dlsym(library_, name.c_str()));
  }

  using Constant = int32_t();
  using EmptyStrided = int32_t(int64_t rank, const int64_t *shape, const int64_t *strides,
                               int32_t dtype, int32_t device_type, int32_t device, void **tensor);
  using ToPython = int32_t(void *tensor, PyTypeObject *type, PyObject **object);
  using GetData = int32_t(void *tensor, void **data);
  using GetExtents = int32_t(void *tensor, const int64_t **extents);
  using Release = int32_t(void *tensor);

  void *library_ = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  EmptyStrided *empty_strided_ = find<EmptyStrided>("aoti_torch_empty_strided");
  ToPython *to_python_ = find<ToPython>("torch_tensor_to_pyobject");
  GetData *get_data_ = find<GetData>("aoti_torch_get_data_ptr");
  GetExtents *get_shape_ = find<GetExtents>("aoti_torch_get_sizes");
  GetExtents *get_strides_ = find<GetExtents>("aoti_torch_get_strides");
  Release *release_ = find<Release>("aoti_torch_delete_tensor_object");
  Constant *cpu_ = find<Constant>("aoti_torch_device_type_cpu");
  std::array<Constant *, SLUICE_I32> dtypes_ = [this] {
    decltype(dtypes_) codes{};
    for (size_t k = 0; k < codes.size(); ++k) {
      codes[k] = find<Constant>(std::string("aoti_torch_dtype_") +
                                name_of(static_cast<sluice_dtype>(SLUICE_F32 + k)));
    }
    return codes;
  }();
};

// Faulting in small pages would take several times as long as the kernel. NumPy does the same.
Array on_huge_pages(Array array) {
  constexpr size_t kLargeBytes = 4 << 20, kLargestPage = 64 << 10;
  const size_t bytes = bytes_of(array.dtype) * array.size();
  if (bytes < kLargeBytes || array.device != kCpu) return array;
  const size_t to_page = -std::bit_cast<uintptr_t>(array.data) % kLargestPage;
  // Only advice, so a refusal does not matter.
  madvise(static_cast<char *>(array.data) + to_page,
          (bytes - to_page) / kLargestPage * kLargestPage, MADV_HUGEPAGE);
  return array;
}

class PyTorch final : public Framework {
 public:
  PyTorch(nb::handle torch, nb::handle open_cuda)
      : open_cuda(nb::borrow(open_cuda)), torch_(nb::borrow(torch)) {
    if (exchange.major != 1) throw nb::import_error("this PyTorch is too new for this Sluice");
  }

  Array read(nb::handle object, const char *name) const override {
    if (!PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject *>(tensor_type_.ptr())))
      checks().attr("refuse_type")(name, object, "a tensor");
    std::optional<Array> array = try_to_read_tensor(object);
    if (array) return *std::move(array);
    checks().attr("refuse_tensor")(name, object);
    throw std::logic_error("refuse_tensor() returned");
  }

  [[nodiscard]] Array empty(const Array &beside, Extents shape, sluice_dtype dtype) const override {
    if (beside.device == kCpu && allocator_.can_make(dtype)) {
      Array array = allocator_.empty(shape, dtype);
      if (array.object) return on_huge_pages(std::move(array));
    }
    return fresh(beside.object.attr("new_empty")(to_list(shape),
                                                 nb::arg("dtype") = torch_.attr(name_of(dtype))));
  }

  [[nodiscard]] Array empty_like(const Array &model) const override {
    if (model.device == kCpu && allocator_.can_make(model.dtype) && model.is_row_major())
      return empty(model, model.shape, model.dtype);
    return fresh(empty_like_(model.object));
  }

  [[nodiscard]] int threads() const override { return nb::cast<int>(get_num_threads_()); }

  nb::object open_cuda;

 private:
  [[nodiscard]] Array fresh(const nb::object &tensor) const {
    return on_huge_pages(read(tensor, "a result"));
  }

  nb::object torch_;
  nb::object tensor_type_ = torch_.attr("Tensor");
  nb::object empty_like_ = torch_.attr("empty_like");
  nb::object get_num_threads_ = torch_.attr("get_num_threads");
  StableAllocator allocator_;

 public:
  const Exchange &exchange = *static_cast<const Exchange *>(
      nb::cast<nb::capsule>(tensor_type_.attr("__dlpack_c_exchange_api__")).data());
};

// These are never destroyed, since Python and CUDA may have shut down by then.
const PyTorch *attached = nullptr;
std::map<int, sluice_context *> cuda_contexts;

}  // namespace

void attach_pytorch(nb::handle torch, nb::handle open_cuda) {
  attached = new PyTorch(torch, open_cuda);
}

const Framework &pytorch() {
  if (attached == nullptr) throw nb::type_error("expected a NumPy array");
  return *attached;
}

std::optional<Array> try_to_read_tensor(nb::handle tensor) {
  nb::dlpack::dltensor found;
  if (attached->exchange.describe(tensor.ptr(), &found) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const Extents shape(found.shape, found.ndim);
  const std::optional<sluice_dtype> dtype = dtype_from_dlpack(found.dtype);
  const bool on_cpu = found.device.device_type == nb::device::cpu::value;
  const bool has_memory = found.data != nullptr || std::ranges::count(shape, 0) > 0;
  if (!dtype || !has_memory || shape.size() > kMaxRank ||
      !(on_cpu || found.device.device_type == nb::device::cuda::value)) {
    return std::nullopt;
  }
  return Array{.object = nb::borrow(tensor),
               .data = static_cast<char *>(found.data) + found.byte_offset,
               .dtype = *dtype,
               .device = on_cpu ? kCpu : found.device.device_id,
               .shape = shape,
               .strides = found.strides};
}

#ifdef SLUICE_HAS_cuda
void open_cuda_context(int device) {
  sluice_context *context = nullptr;
  require_success(sluice_cuda_context_create(nullptr, nullptr, &context));
  cuda_contexts[device] = context;
}

const sluice_context *cuda_context(int device) {
  if (!cuda_contexts.contains(device)) attached->open_cuda(device);
  void *stream = nullptr;
  if (attached->exchange.current_stream(nb::device::cuda::value, device, &stream) != 0)
    throw nb::python_error();
  sluice_context *context = cuda_contexts.at(device);
  require_success(sluice_cuda_context_set_stream(context, static_cast<CUstream_st *>(stream)));
  return context;
}
#else
void open_cuda_context(int /*device*/) {
  throw std::runtime_error("this Sluice was built without its CUDA back end");
}

const sluice_context *cuda_context(int device) {
  open_cuda_context(device);
  return nullptr;
}
#endif

}  // namespace sluice::python
