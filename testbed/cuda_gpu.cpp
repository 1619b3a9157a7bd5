#include "testbed/cuda_gpu.h"

#include <array>

namespace sluice::testing {

CudaGpu &CudaGpu::first() {
  static CudaGpu &gpu = *new CudaGpu(0);  // never destroyed: the driver may be gone by then
  return gpu;
}

int CudaGpu::count() {
  int devices = 0;
  cu("cuDeviceGetCount", &devices);
  return devices;
}

CudaGpu::CudaGpu(int ordinal) {
  try {
    cu("cuInit", 0U);
  } catch (const std::runtime_error &) {
    throw Error(SLUICE_ERROR_NO_CUDA_DRIVER);
  }
  int device = 0;
  std::array<char, 256> name{};
  cu("cuDeviceGet", &device, ordinal);
  cu("cuDeviceGetName", name.data(), int{name.size()}, device);
  name_ = name.data();
  cu("cuDevicePrimaryCtxRetain", &cuda, device);
  make_current();
  cu("cuStreamCreate", &stream, /*non-blocking*/ 1U);
  sluice_ = create_lazy_context();
}

Context CudaGpu::create_lazy_context() const {
  sluice_context *created = nullptr;
  check(sluice_cuda_context_create(cuda, stream, &created));
  return Context(created);
}

Gpu::Memory CudaGpu::allocate(size_t bytes) {
  void *pointer = nullptr;
  make_current();
  try {
    cu("cuMemAlloc_v2", &pointer, bytes);
  } catch (const std::runtime_error &) {
    throw std::bad_alloc();
  }
  return {pointer, [](void *memory) { cu("cuMemFree_v2", memory); }};
}

void CudaGpu::upload(void *to, const void *from, size_t bytes) {
  cu("cuMemcpyHtoDAsync_v2", to, from, bytes, stream);
  finish();
}

void CudaGpu::download(void *to, const void *from, size_t bytes) {
  cu("cuMemcpyDtoHAsync_v2", to, from, bytes, stream);
  finish();
}

void CudaGpu::finish() { cu("cuStreamSynchronize", stream); }

void CudaGpu::enqueue_copy(void *to, const void *from, size_t bytes) {
  cu("cuMemcpyDtoDAsync_v2", to, from, bytes, stream);
}

}  // namespace sluice::testing
