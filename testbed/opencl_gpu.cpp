#include "testbed/opencl_gpu.h"

#include <sluice/opencl.h>

#include <array>

namespace sluice::testing {
namespace {

cl_mem buffer(const void *data) { return static_cast<cl_mem>(const_cast<void *>(data)); }

}  // namespace

OpenClGpu &OpenClGpu::first() {
  static OpenClGpu &gpu = *new OpenClGpu;  // never destroyed: the driver may be gone by then
  return gpu;
}

OpenClGpu::OpenClGpu() {
  try {
    cl_platform_id platform = nullptr;
    check_driver(CL(clGetPlatformIDs)(1, &platform, nullptr), "clGetPlatformIDs");
    check_driver(CL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr),
                 "clGetDeviceIDs");
  } catch (const std::runtime_error &) {
    throw Error(SLUICE_ERROR_NO_OPENCL_DRIVER);
  }
  opencl = CL(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, nullptr);
  queue = CL(clCreateCommandQueue)(opencl, device, 0, nullptr);
  sluice_ = create_lazy_context();
}

Context OpenClGpu::create_lazy_context() const {
  sluice_context *created = nullptr;
  check(sluice_opencl_context_create(opencl, queue, &created));
  return Context(created);
}

std::string OpenClGpu::description() const {
  std::array<char, 256> name{};
  CL(clGetDeviceInfo)(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr);
  return name.data();
}

Gpu::Memory OpenClGpu::allocate(size_t bytes, cl_mem_flags flags) const {
  cl_int result = 0;
  cl_mem created = CL(clCreateBuffer)(opencl, flags, bytes, nullptr, &result);
  if (result == CL_INVALID_BUFFER_SIZE) throw std::bad_alloc();
  check_driver(result, "clCreateBuffer");
  return own(created);
}

Gpu::Memory OpenClGpu::own(cl_mem buffer) { return {buffer, CL(clReleaseMemObject)}; }

void OpenClGpu::upload(void *to, const void *from, size_t bytes) {
  check_driver(
      CL(clEnqueueWriteBuffer)(queue, buffer(to), CL_TRUE, 0, bytes, from, 0, nullptr, nullptr),
      "clEnqueueWriteBuffer");
}

void OpenClGpu::download(void *to, const void *from, size_t bytes) {
  check_driver(
      CL(clEnqueueReadBuffer)(queue, buffer(from), CL_TRUE, 0, bytes, to, 0, nullptr, nullptr),
      "clEnqueueReadBuffer");
}

void OpenClGpu::finish() { check_driver(CL(clFinish)(queue), "clFinish"); }

void OpenClGpu::enqueue_copy(void *to, const void *from, size_t bytes) {
  check_driver(
      CL(clEnqueueCopyBuffer)(queue, buffer(from), buffer(to), 0, 0, bytes, 0, nullptr, nullptr),
      "clEnqueueCopyBuffer");
}

}  // namespace sluice::testing
