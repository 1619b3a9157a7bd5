#include <pthread.h>

#include <cstdlib>

#include "runtime/device/launch.h"
#include "runtime/opencl/driver.h"

namespace sluice {
namespace {

using Cl = OpenClDriver;

// Buffers have no addresses, so each of a call's gets a range of this many made-up ones.
constexpr uint64_t kBufferSpacing = uint64_t{1} << 56;

template <typename T>
bool query(Cl::Query *function, const void *object, uint32_t name, T &value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are handles
  return function(object, name, sizeof(T), static_cast<void *>(&value), nullptr) == 0;
}

class OpenCl final : public Device {
 public:
  sluice_status open(void *context, void *queue) {
    if (!cl_.load()) return SLUICE_ERROR_NO_OPENCL_DRIVER;
    if (context == nullptr || queue == nullptr) return SLUICE_ERROR_NULL_POINTER;
    uint64_t properties = 0;
    if (!query(cl_.queue_info, queue, Cl::kQueueContext, context_) || context_ != context ||
        !query(cl_.queue_info, queue, Cl::kQueueDevice, device_) ||
        !query(cl_.queue_info, queue, Cl::kQueueProperties, properties) ||
        (properties & Cl::kOutOfOrder) != 0 || cl_.retain_queue(queue) != 0) {
      return SLUICE_ERROR_INVALID_QUEUE;
    }
    queue_ = queue;
    uint64_t type = 0;
    is_cpu_ =
        query(cl_.device_info, device_, Cl::kDeviceType, type) && (type & Cl::kCpuDevice) != 0;
    uint64_t floats = 0;
    has_fma_ = query(cl_.device_info, device_, Cl::kDeviceFloatConfig, floats) &&
               (floats & Cl::kHasFma) != 0;
    uint32_t has_compiler = 1;
    query(cl_.device_info, device_, Cl::kDeviceHasCompiler, has_compiler);
    return checked("CL_DEVICE_COMPILER_AVAILABLE", has_compiler == 0 ? Cl::kNoCompiler : 0);
  }

  sluice_status prepare(size_t op) override {
    const DeviceOp *kernels = op_at(device_ops::opencl, op);
    if (kernels == nullptr) return SLUICE_OK;
    pthread_mutex_lock(&mutex_);
    const sluice_status status = build(*kernels, built_[op]);
    pthread_mutex_unlock(&mutex_);
    return status;
  }

  [[nodiscard]] uintptr_t skew(const void *buffer) const override {
    void *host = nullptr;
    if (buffer != nullptr) query(cl_.memory_info, buffer, Cl::kMemHostPointer, host);
    return reinterpret_cast<uintptr_t>(host);
  }

  [[nodiscard]] const char *name() const override { return "opencl"; }

  sluice_status place(size_t index, bool is_output, DeviceMemory &memory) override {
    const void *buffer = memory.handles[index];
    uint32_t type = 0;
    uint64_t flags = 0;
    void *context = nullptr;
    size_t size = 0;
    size_t origin = 0;
    if (!query(cl_.memory_info, buffer, Cl::kMemType, type) || type != Cl::kBufferType ||
        !query(cl_.memory_info, buffer, Cl::kMemContext, context) || context != context_ ||
        !query(cl_.memory_info, buffer, Cl::kMemFlags, flags) ||
        (flags & (is_output ? Cl::kReadOnly : Cl::kWriteOnly)) != 0 ||
        !query(cl_.memory_info, buffer, Cl::kMemSize, size) ||
        !query(cl_.memory_info, buffer, Cl::kMemOffset, origin)) {
      return SLUICE_ERROR_INVALID_BUFFER;
    }
    // Sub-buffers of one buffer share its range, so that their overlaps are seen.
    const void *whole = whole_buffer(buffer);
    size_t first = 0;
    while (first < index && whole_buffer(memory.handles[first]) != whole) ++first;
    const uint64_t begin = (first + 1) * kBufferSpacing + origin;
    memory.placements[index] = {begin, begin + size};
    return SLUICE_OK;
  }

  sluice_status run(const Op &op, const Call &call, const DeviceMemory &memory) override {
    bool is_aligned = true;
    for (int i = 0; i < call.operand_count; ++i) {
      const uintptr_t host = skew(memory.handles[i]);
      if (host % call.sizes[i] != 0) return SLUICE_ERROR_MISALIGNED;
      is_aligned = is_aligned && host % kWideBytes == 0;
    }
    if (const sluice_status status = prepare(op.index); status != SLUICE_OK) return status;
    const BuiltOp &built = built_[op.index];
    // A kernel object holds its arguments, so only one thread can use it at a time.
    pthread_mutex_lock(&mutex_);
    const LaunchPlan plan(op, built.shapes[call.type_index], call, memory, is_aligned);
    const sluice_status status = plan.for_each([&](Launch launch) {
      void *kernel = built.kernels[call.type_index][launch.variant];
      int result = 0;
      for (int i = 0; i < built.buffers && result == 0; ++i) {
        // The operand for a scale in memory is optional.
        const void *buffer = i < call.operand_count ? memory.handles[i] : nullptr;
        if (buffer != nullptr) launch.arguments.operands[i].address -= memory.placements[i].begin;
        result =
            cl_.set_argument(kernel, i + 1, sizeof(void *), static_cast<const void *>(&buffer));
      }
      if (result == 0)
        result = cl_.set_argument(kernel, 0, sizeof(DeviceArguments), &launch.arguments);
      const std::array<size_t, 3> local{launch.threads[0], launch.threads[1], 1};
      const std::array<size_t, 3> global{local[0] * launch.blocks[0], local[1] * launch.blocks[1],
                                         launch.blocks[2]};
      if (result != 0) return checked("clSetKernelArg", result);
      return checked("clEnqueueNDRangeKernel",
                     cl_.enqueue(queue_, kernel, 3, nullptr, global.data(), local.data(), 0,
                                 nullptr, nullptr));
    });
    pthread_mutex_unlock(&mutex_);
    return status;
  }

  void release() override {
    for (BuiltOp &op : built_) discard(op);
    if (queue_ != nullptr) cl_.release_queue(queue_);
  }

 private:
  struct BuiltOp {
    void *program;  // null until the op is built
    int buffers;    // that each of its kernels takes
    std::array<std::array<void *, kDeviceVariantCount>, kElementTypeCount> kernels;
    decltype(DeviceOp::kernels) shapes;  // with blocks no larger than this device allows
  };

  // Keeps the cause of a failure. Its status is `otherwise`, unless the result has one of its own.
  sluice_status checked(const char *call, int result,
                        sluice_status otherwise = SLUICE_ERROR_DRIVER) {
    if (result == 0) return SLUICE_OK;
    record_failure(call, "OpenCL error", result);
    keep_error(result);
    return result == Cl::kNoCompiler ? SLUICE_ERROR_NO_COMPILER : otherwise;
  }

  sluice_status checked_build(const char *call, int result) {
    return checked(
        call, result,
        result == Cl::kOutOfHostMemory ? SLUICE_ERROR_OUT_OF_MEMORY : SLUICE_ERROR_KERNEL_BUILD);
  }

  sluice_status build(const DeviceOp &op, BuiltOp &built) {
    if (op.source == nullptr || built.program != nullptr) return SLUICE_OK;
    sluice_status status = compile(op.source, built.program);
    built.shapes = op.kernels;
    for (int type = 0; type < kElementTypeCount; ++type) {
      if (is_cpu_ && op.kernels[type][kWideOnCpu].name != nullptr)
        std::copy_n(&op.kernels[type][kWideOnCpu], 2, &built.shapes[type][kWide]);
      for (int variant = 0; variant < kWideOnCpu && status == SLUICE_OK; ++variant)
        status = create_kernel(built, built.shapes[type][variant], built.kernels[type][variant]);
    }
    if (status != SLUICE_OK) discard(built);
    return status;
  }

  sluice_status compile(const char *source, void *&program) {
    int result = 0;
    program = cl_.create_program(context_, 1, &source, nullptr, &result);
    if (result != 0) return checked_build("clCreateProgramWithSource", result);
    // Some compilers print their warnings.
    const char *options = has_fma_ ? "-w" : "-w -DLACKS_FMA";
    const sluice_status status = checked_build(
        "clBuildProgram", cl_.build_program(program, 1, &device_, options, nullptr, nullptr));
    if (status == SLUICE_OK) return status;
    // OpenCL gives all of a log or none of it.
    size_t size = 0;
    cl_.build_info(program, device_, Cl::kBuildLog, 0, nullptr, &size);
    auto *log = static_cast<char *>(std::calloc(size + 1, 1));
    if (log != nullptr && cl_.build_info(program, device_, Cl::kBuildLog, size, log, nullptr) == 0)
      record_build_log(log);
    std::free(log);
    return status;
  }

  sluice_status create_kernel(BuiltOp &built, DeviceKernel &shape, void *&kernel) {
    if (shape.name == nullptr) return SLUICE_OK;
    int result = 0;
    kernel = cl_.create_kernel(built.program, shape.name, &result);
    if (result != 0) return checked_build("clCreateKernel", result);
    uint32_t arguments = 0;
    result = cl_.kernel_info(kernel, Cl::kKernelArguments, sizeof arguments, &arguments, nullptr);
    if (result != 0) return checked_build("clGetKernelInfo", result);
    built.buffers = static_cast<int>(arguments) - 1;
    size_t largest = 0;
    result = cl_.work_group_info(kernel, device_, Cl::kKernelWorkGroupSize, sizeof largest,
                                 &largest, nullptr);
    shape.block_threads =
        static_cast<int32_t>(std::min<size_t>(shape.block_threads, std::bit_floor(largest)));
    return checked_build("clGetKernelWorkGroupInfo", result);
  }

  void discard(BuiltOp &op) const {
    for (const auto &variants : op.kernels) {
      for (void *kernel : variants) {
        if (kernel != nullptr) cl_.release_kernel(kernel);
      }
    }
    if (op.program != nullptr) cl_.release_program(op.program);
    op = {};
  }

  const void *whole_buffer(const void *buffer) const {
    void *parent = nullptr;
    if (buffer != nullptr) query(cl_.memory_info, buffer, Cl::kMemParent, parent);
    return parent == nullptr ? buffer : parent;
  }

  Cl cl_{};
  void *context_ = nullptr, *device_ = nullptr, *queue_ = nullptr;
  bool is_cpu_ = false, has_fma_ = false;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::array<BuiltOp, kMaxDeviceOps> built_{};
};

}  // namespace
}  // namespace sluice

sluice_status sluice_opencl_context_create(_cl_context *opencl, _cl_command_queue *queue,
                                           sluice_context **context) {
  return sluice::create_device_context<sluice::OpenCl>(context, opencl, queue);
}
