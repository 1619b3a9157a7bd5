// A bare cuLaunchKernel of an empty kernel: the least that any call can cost.
#include "bench/implementation.h"
#include "testbed/cuda_gpu.h"

namespace sluice::bench {
namespace {

using testing::cu;

constexpr const char *kEmptyKernel =
    ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry empty()\n{\nret;\n}\n";

Runner prepare(const Workload &work) {
  if (work.elements() > 2048) throw Unsupported("it only bounds small calls");
  void *module = nullptr;
  void *function = nullptr;
  cu("cuModuleLoadData", &module, kEmptyKernel);
  cu("cuModuleGetFunction", &function, module, "empty");
  using Launch = int(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     void *, void **, void **);
  auto *launch =
      reinterpret_cast<Launch *>(testing::driver_function("libcuda.so.1", "cuLaunchKernel"));
  return repeating([=, stream = testing::CudaGpu::first().stream] {
    testing::check_driver(launch(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr),
                          "cuLaunchKernel");
  });
}

const RegisterImplementation kRegistered([] {
  return Implementation{"floor_launch", [] { return "an empty kernel"; }, prepare, "cuda", false};
});

}  // namespace
}  // namespace sluice::bench
