// The part of the CUDA driver API that the back end uses, declared here so as to need no toolkit.
#pragma once

#include <sluice/cuda.h>

#include "runtime/device/create.h"

namespace sluice {

struct CudaDriver {
  static constexpr const char *kLibrary = "libcuda.so.1";
  // CUresult
  static constexpr int kOutOfMemory = 2, kStubLibrary = 34, kNoDevice = 100, kNoCompiler = 221,
                       kUnsupportedPtx = 222, kCompilerDisabled = 223, kDriverMismatch = 803,
                       kIncompatibleDevice = 804;
  static constexpr int kErrorLog = 5, kErrorLogSize = 6;  // CUjit_option
  static constexpr int kMajor = 75, kMinor = 76;          // CUdevice_attribute
  static constexpr int kRelaxedCapture = 2;               // CUstreamCaptureMode

  int (*init)(unsigned flags);
  int (*error_name)(int result, const char **name);
  int (*current_device)(int *device);
  int (*device_attribute)(int *value, int attribute, int device);
  int (*exchange_capture_mode)(int *mode);
  int (*current_context)(CUctx_st **);
  int (*push_context)(CUctx_st *);
  int (*pop_context)(CUctx_st **);
  int (*load_module)(void **module, const void *image, unsigned option_count, int *options,
                     void **values);
  int (*unload_module)(void *module);
  int (*find_function)(void **function, void *module, const char *name);
  int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream_st *,
                void **arguments, void **extra);

  bool load() {
    const DriverLibrary library({kLibrary});
    return library.find("cuInit", init) && library.find("cuCtxGetCurrent", current_context) &&
           library.find("cuCtxPushCurrent_v2", push_context) &&
           library.find("cuCtxPopCurrent_v2", pop_context) &&
           library.find("cuModuleLoadDataEx", load_module) &&
           library.find("cuModuleUnload", unload_module) &&
           library.find("cuModuleGetFunction", find_function) &&
           library.find("cuLaunchKernel", launch) && library.find("cuGetErrorName", error_name) &&
           library.find("cuCtxGetDevice", current_device) &&
           library.find("cuDeviceGetAttribute", device_attribute) &&
           library.find("cuThreadExchangeStreamCaptureMode", exchange_capture_mode);
  }
};

}  // namespace sluice
