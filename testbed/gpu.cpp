#include "testbed/gpu.h"

#include "testbed/cuda_gpu.h"
#include "testbed/opencl_gpu.h"

namespace sluice::testing {

bool is_gpu(const std::string &target) { return target == "cuda" || target == "opencl"; }

Gpu &open_gpu(const std::string &target) {
#ifdef SLUICE_HAS_cuda
  if (target == "cuda") return CudaGpu::first();
#endif
#ifdef SLUICE_HAS_opencl
  if (target == "opencl") return OpenClGpu::first();
#endif
  throw std::invalid_argument(target + " is not among SLUICE_TARGETS");
}

}  // namespace sluice::testing
