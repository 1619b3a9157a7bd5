// The kernel that one would write first: x / (1 + exp(-x)), one element for each work-item.
#include <map>

#include "bench/implementation.h"
#include "testbed/opencl_gpu.h"

namespace sluice::bench {
namespace {

using testing::check_driver;

constexpr const char *kSource = R"(
#if defined(f32)
#define T float
#define LOAD(p) p[i]
#define STORE(v) y[i] = v
#elif defined(f16)
#define T half
#define LOAD(p) vload_half(i, p)
#define STORE(v) vstore_half(v, i, y)
#else
#define T ushort
#define LOAD(p) as_float((uint)p[i] << 16)
#define STORE(v) y[i] = (as_uint(v) + 0x8000) >> 16
#endif
__kernel void silu(__global const T *x, __global T *y) {
  size_t i = get_global_id(0);
  float v = LOAD(x);
  STORE(v / (1 + exp(-v)));
}
__kernel void swish(__global const T *x, __global T *y) {
  size_t i = get_global_id(0);
  float v = LOAD(x);
  STORE(v / (1 + exp(-1.702f * v)));
}
__kernel void swiglu(__global const T *x, __global const T *up, __global T *y) {
  size_t i = get_global_id(0);
  float v = LOAD(x);
  STORE(v / (1 + exp(-v)) * LOAD(up));
}
)";

Runner prepare(const Workload &work) {
  if (work.cell.layout != "dense") throw Unsupported("dense tensors only");
  if (work.cell.codes != nullptr) throw Unsupported("no such operation");
  const testing::OpenClGpu &gpu = testing::OpenClGpu::first();
  static std::map<std::string, cl_program> programs;
  cl_program &program = programs[work.cell.type->name];
  if (program == nullptr) {
    const char *source = kSource;
    const std::string options = std::string("-D") + work.cell.type->name;
    program = CL(clCreateProgramWithSource)(gpu.opencl, 1, &source, nullptr, nullptr);
    check_driver(CL(clBuildProgram)(program, 1, &gpu.device, options.c_str(), nullptr, nullptr),
                 "clBuildProgram");
  }
  cl_kernel kernel = CL(clCreateKernel)(program, work.cell.name.c_str(), nullptr);
  if (kernel == nullptr) throw Unsupported("no such operation");
  for (size_t k = 0; k < work.views.size(); ++k) {
    CL(clSetKernelArg)(kernel, k, sizeof(void *), static_cast<const void *>(&work.views[k].data));
  }
  return repeating([&gpu, held = std::shared_ptr<_cl_kernel>(kernel, CL(clReleaseKernel)),
                    count = static_cast<size_t>(work.elements())] {
    check_driver(CL(clEnqueueNDRangeKernel)(gpu.queue, held.get(), 1, nullptr, &count, nullptr, 0,
                                            nullptr, nullptr),
                 "clEnqueueNDRangeKernel");
  });
}

const RegisterImplementation kRegistered([] {
  return Implementation{"plain_kernel", [] { return "x / (1 + exp(-x))"; }, prepare, "opencl"};
});

}  // namespace
}  // namespace sluice::bench
