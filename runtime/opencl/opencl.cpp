#include <pthread.h>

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
    for (size_t op = 0; op < device_ops::opencl.size(); ++op) {
      if (!build(device_ops::opencl[op], built_[op])) return SLUICE_ERROR_KERNEL_BUILD;
    }
    return SLUICE_OK;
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
    const BuiltOp &built = built_[op.index];
    // A kernel object holds its arguments, so only one thread can use it at a time.
    pthread_mutex_lock(&mutex_);
    const LaunchPlan plan(op, built.shapes[call.type_index], call);
    const sluice_status status = plan.for_each([&](Launch launch) {
      void *kernel = built.kernels[call.type_index][launch.variant];
      int result = 0;
      for (int i = 0; i < call.operand_count && result == 0; ++i) {
        launch.arguments.operands[i].address -= memory.placements[i].begin;
        result = cl_.set_argument(kernel, i + 1, sizeof(void *),
                                  static_cast<const void *>(&memory.handles[i]));
      }
      if (result == 0)
        result = cl_.set_argument(kernel, 0, sizeof(DeviceArguments), &launch.arguments);
      const std::array<size_t, 3> local{launch.threads[0], launch.threads[1], 1};
      const std::array<size_t, 3> global{local[0] * launch.blocks[0], local[1] * launch.blocks[1],
                                         launch.blocks[2]};
      if (result != 0) return checked(result);
      return checked(cl_.enqueue(queue_, kernel, 3, nullptr, global.data(), local.data(), 0,
                                 nullptr, nullptr));
    });
    pthread_mutex_unlock(&mutex_);
    return status;
  }

  void release() override {
    for (const BuiltOp &op : built_) {
      for (const auto &variants : op.kernels) {
        for (void *kernel : variants) {
          if (kernel != nullptr) cl_.release_kernel(kernel);
        }
      }
      if (op.program != nullptr) cl_.release_program(op.program);
    }
    if (queue_ != nullptr) cl_.release_queue(queue_);
  }

 private:
  struct BuiltOp {
    void *program;
    std::array<std::array<void *, kDeviceVariantCount>, kElementTypeCount> kernels;
    decltype(DeviceOp::kernels) shapes;  // with blocks no larger than this device allows
  };

  bool build(const DeviceOp &op, BuiltOp &built) const {
    if (op.source == nullptr) return true;
    built.program = cl_.create_program(context_, 1, &op.source, nullptr, nullptr);
    // Some compilers print their warnings.
    if (built.program == nullptr ||
        cl_.build_program(built.program, 1, &device_, "-w", nullptr, nullptr) != 0) {
      return false;
    }
    built.shapes = op.kernels;
    for (int type = 0; type < kElementTypeCount; ++type) {
      if (is_cpu_) std::copy_n(&op.kernels[type][kWideOnCpu], 2, &built.shapes[type][kWide]);
      for (const DeviceVariant variant : {kWide, kWideLarge, kStrided}) {
        DeviceKernel &shape = built.shapes[type][variant];
        if (shape.name == nullptr) continue;
        void *kernel = built.kernels[type][variant] =
            cl_.create_kernel(built.program, shape.name, nullptr);
        size_t largest = 0;
        if (kernel == nullptr || cl_.work_group_info(kernel, device_, Cl::kKernelWorkGroupSize,
                                                     sizeof largest, &largest, nullptr) != 0) {
          return false;
        }
        shape.block_threads =
            static_cast<int32_t>(std::min<size_t>(shape.block_threads, std::bit_floor(largest)));
      }
    }
    return true;
  }

  const void *whole_buffer(const void *buffer) const {
    void *parent = nullptr;
    if (buffer != nullptr) query(cl_.memory_info, buffer, Cl::kMemParent, parent);
    return parent == nullptr ? buffer : parent;
  }

  Cl cl_{};
  void *context_ = nullptr, *device_ = nullptr, *queue_ = nullptr;
  bool is_cpu_ = false;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::array<BuiltOp, kMaxDeviceOps> built_{};
};

}  // namespace
}  // namespace sluice

sluice_status sluice_opencl_context_create(_cl_context *opencl, _cl_command_queue *queue,
                                           sluice_context **context) {
  return sluice::create_device_context<sluice::OpenCl>(context, opencl, queue);
}
