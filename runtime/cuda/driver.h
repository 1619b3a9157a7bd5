// The part of the CUDA driver API that the back end uses, declared here so as to need no toolkit.
#pragma once

#include <sluice/cuda.h>

#include "runtime/device/create.h"

namespace sluice {

struct CudaDriver {
  static constexpr const char *kLibrary = "libcuda.so.1";
  static constexpr int kOutOfMemory = 2;

  int (*init)(unsigned flags);
  int (*current_context)(CUctx_st **);
  int (*push_context)(CUctx_st *);
  int (*pop_context)(CUctx_st **);
  int (*load_module)(void **module, const void *image);
  int (*unload_module)(void *module);
  int (*find_function)(void **function, void *module, const char *name);
  int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream_st *,
                void **arguments, void **extra);

  bool load() {
    const DriverLibrary library(kLibrary);
    return library.find("cuInit", init) && library.find("cuCtxGetCurrent", current_context) &&
           library.find("cuCtxPushCurrent_v2", push_context) &&
           library.find("cuCtxPopCurrent_v2", pop_context) &&
           library.find("cuModuleLoadData", load_module) &&
           library.find("cuModuleUnload", unload_module) &&
           library.find("cuModuleGetFunction", find_function) &&
           library.find("cuLaunchKernel", launch) && init(0) == 0;
  }
};

}  // namespace sluice
