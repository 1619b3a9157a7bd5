#pragma once

#ifdef SLUICE_HAS_opencl

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "testbed/driver_call.h"
#include "testbed/gpu.h"

// An OpenCL function, looked up once.
#define CL(function)                                                      \
  ([] {                                                                   \
    static const auto found = reinterpret_cast<decltype(&(function))>(    \
        ::sluice::testing::driver_function("libOpenCL.so.1", #function)); \
    return found;                                                         \
  }())

namespace sluice::testing {

class OpenClGpu : public Gpu {
 public:
  static OpenClGpu &first();

  [[nodiscard]] std::string description() const override;
  [[nodiscard]] sluice_context *context() const override { return sluice_.get(); }
  [[nodiscard]] Context create_lazy_context() const final;
  Memory allocate(size_t bytes) override { return allocate(bytes, CL_MEM_READ_WRITE); }
  Memory allocate(size_t bytes, cl_mem_flags flags) const;
  static Memory own(cl_mem buffer);
  void upload(void *to, const void *from, size_t bytes) override;
  void download(void *to, const void *from, size_t bytes) override;
  void finish() override;
  void enqueue_copy(void *to, const void *from, size_t bytes) override;

  cl_device_id device = nullptr;
  cl_context opencl = nullptr;
  cl_command_queue queue = nullptr;

 private:
  OpenClGpu();
  Context sluice_;
};

}  // namespace sluice::testing

#endif
