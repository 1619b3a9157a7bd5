// The part of OpenCL 1.2 that the back end uses, declared here so as to need no headers.
#pragma once

#include <sluice/opencl.h>

#include <cstdint>

#include "runtime/device/create.h"

namespace sluice {

struct OpenClDriver {
  static constexpr const char *kLibrary = "libOpenCL.so.1";

  static constexpr uint32_t kQueueContext = 0x1090, kQueueDevice = 0x1091,
                            kQueueProperties = 0x1093;
  static constexpr uint32_t kMemType = 0x1100, kMemFlags = 0x1101, kMemSize = 0x1102,
                            kMemContext = 0x1106, kMemParent = 0x1107, kMemOffset = 0x1108;
  static constexpr uint32_t kKernelWorkGroupSize = 0x11B0;
  static constexpr uint32_t kDeviceType = 0x1000;
  static constexpr uint64_t kCpuDevice = 2;
  static constexpr uint32_t kBufferType = 0x10F0;
  static constexpr uint64_t kOutOfOrder = 1, kWriteOnly = 2, kReadOnly = 4;

  using Query = int(const void *object, uint32_t name, size_t size, void *value, size_t *written);
  using Count = int(void *object);

  Query *queue_info, *device_info, *memory_info;
  Count *retain_queue, *release_queue, *release_program, *release_kernel;
  void *(*create_program)(void *context, uint32_t count, const char *const *sources,
                          const size_t *lengths, int *error);
  int (*build_program)(void *program, uint32_t count, void *const *devices, const char *options,
                       void *notify, void *user_data);
  void *(*create_kernel)(void *program, const char *name, int *error);
  int (*work_group_info)(void *kernel, void *device, uint32_t name, size_t size, void *value,
                         size_t *written);
  int (*set_argument)(void *kernel, uint32_t index, size_t size, const void *value);
  int (*enqueue)(void *queue, void *kernel, uint32_t dimensions, const size_t *offset,
                 const size_t *global, const size_t *local, uint32_t waits, const void *events,
                 void *event);

  bool load() {
    const DriverLibrary library(kLibrary);
    return library.find("clGetCommandQueueInfo", queue_info) &&
           library.find("clGetDeviceInfo", device_info) &&
           library.find("clGetMemObjectInfo", memory_info) &&
           library.find("clRetainCommandQueue", retain_queue) &&
           library.find("clReleaseCommandQueue", release_queue) &&
           library.find("clReleaseProgram", release_program) &&
           library.find("clReleaseKernel", release_kernel) &&
           library.find("clCreateProgramWithSource", create_program) &&
           library.find("clBuildProgram", build_program) &&
           library.find("clCreateKernel", create_kernel) &&
           library.find("clGetKernelWorkGroupInfo", work_group_info) &&
           library.find("clSetKernelArg", set_argument) &&
           library.find("clEnqueueNDRangeKernel", enqueue);
  }
};

}  // namespace sluice
