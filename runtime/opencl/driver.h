// The part of OpenCL 1.2 that the back end uses, declared here so as to need no headers.
#pragma once

#include <sluice/opencl.h>

#include <cstdint>

#include "runtime/device/create.h"

namespace sluice {

struct OpenClDriver {
  static constexpr uint32_t kQueueContext = 0x1090, kQueueDevice = 0x1091,
                            kQueueProperties = 0x1093;
  static constexpr uint32_t kMemType = 0x1100, kMemFlags = 0x1101, kMemSize = 0x1102,
                            kMemHostPointer = 0x1103, kMemContext = 0x1106, kMemParent = 0x1107,
                            kMemOffset = 0x1108;
  static constexpr uint32_t kBuildLog = 0x1183, kKernelArguments = 0x1191,
                            kKernelWorkGroupSize = 0x11B0;
  static constexpr uint32_t kDeviceType = 0x1000, kDeviceFloatConfig = 0x101B,
                            kDeviceHasCompiler = 0x1028;
  static constexpr uint64_t kCpuDevice = 2, kHasFma = 32;
  static constexpr int kNoCompiler = -3, kOutOfHostMemory = -6;
  static constexpr uint32_t kBufferType = 0x10F0;
  static constexpr uint64_t kOutOfOrder = 1, kWriteOnly = 2, kReadOnly = 4;

  using Query = int(const void *object, uint32_t name, size_t size, void *value, size_t *written);
  using DeviceQuery = int(void *object, void *device, uint32_t name, size_t size, void *value,
                          size_t *written);
  using Count = int(void *object);

  Query *queue_info, *device_info, *memory_info, *kernel_info;
  DeviceQuery *work_group_info, *build_info;
  Count *retain_queue, *release_queue, *release_program, *release_kernel;
  void *(*create_program)(void *context, uint32_t count, const char *const *sources,
                          const size_t *lengths, int *error);
  int (*build_program)(void *program, uint32_t count, void *const *devices, const char *options,
                       void *notify, void *user_data);
  void *(*create_kernel)(void *program, const char *name, int *error);
  int (*set_argument)(void *kernel, uint32_t index, size_t size, const void *value);
  int (*enqueue)(void *queue, void *kernel, uint32_t dimensions, const size_t *offset,
                 const size_t *global, const size_t *local, uint32_t waits, const void *events,
                 void *event);

  bool load() {
    const DriverLibrary library({"libOpenCL.so.1", "libOpenCL.so"});  // the second is Android's
    return library.find("clGetCommandQueueInfo", queue_info) &&
           library.find("clGetDeviceInfo", device_info) &&
           library.find("clGetMemObjectInfo", memory_info) &&
           library.find("clGetKernelInfo", kernel_info) &&
           library.find("clGetProgramBuildInfo", build_info) &&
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
