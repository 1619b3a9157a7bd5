#include <cstring>

#include "runtime/cuda/driver.h"
#include "runtime/device/launch.h"

namespace sluice {
namespace {

// Makes a context current on this thread for a while, unless it already is.
class CurrentContext {
 public:
  CurrentContext(const CudaDriver &driver, CUctx_st *wanted) : driver_(driver) {
    CUctx_st *current = nullptr;
    result = driver.current_context(&current);
    if (result != 0 || current == wanted) return;
    result = driver.push_context(wanted);
    pushed_ = result == 0;
  }
  ~CurrentContext() {
    CUctx_st *popped = nullptr;
    if (pushed_) driver_.pop_context(&popped);
  }

  int result;

 private:
  const CudaDriver &driver_;
  bool pushed_ = false;
};

class Cuda final : public Device {
 public:
  static constexpr const char *kName = "cuda";

  sluice_status open(CUctx_st *context, CUstream_st *first_stream) {
    if (!driver_.load()) return SLUICE_ERROR_NO_CUDA_DRIVER;
    if (context == nullptr) driver_.current_context(&context);
    if (context == nullptr) return SLUICE_ERROR_NO_CUDA_CONTEXT;
    const CurrentContext current(driver_, context);
    if (current.result != 0) return SLUICE_ERROR_NO_CUDA_CONTEXT;
    context_ = context;
    stream = first_stream;
    // Everything is loaded now, because loading is not allowed while a graph is being captured.
    for (size_t op = 0; op < device_ops::cuda.size(); ++op) {
      const int result = load(device_ops::cuda[op], loaded_[op]);
      if (result == CudaDriver::kOutOfMemory) return SLUICE_ERROR_OUT_OF_MEMORY;
      if (result != 0) return SLUICE_ERROR_KERNEL_BUILD;
    }
    return SLUICE_OK;
  }

  [[nodiscard]] const char *name() const override { return kName; }

  sluice_status run(const Op &op, const Call &call, const DeviceMemory & /*memory*/) override {
    // The GPU would fault, which ruins the whole context.
    for (int i = 0; i < call.operand_count; ++i) {
      if ((call.operands[i].address & (call.sizes[i] - 1)) != 0) return SLUICE_ERROR_MISALIGNED;
    }
    const CurrentContext current(driver_, context_);
    if (current.result != 0) return checked(current.result);
    const auto &functions = loaded_[op.index].functions[call.type_index];
    const LaunchPlan plan(op, loaded_[op.index].shapes[call.type_index], call);
    return plan.for_each([&](Launch &launch) {
      void *argument = &launch.arguments;
      const auto [x, y, z] = launch.blocks;
      return checked(driver_.launch(functions[launch.variant], x, y, z, launch.threads[0],
                                    launch.threads[1], 1, 0, stream, &argument, nullptr));
    });
  }

  void release() override {
    if (context_ == nullptr) return;
    const CurrentContext current(driver_, context_);
    for (const LoadedOp &op : loaded_) {
      if (current.result == 0 && op.module != nullptr) driver_.unload_module(op.module);
    }
  }

  CUstream_st *stream = nullptr;

 private:
  struct LoadedOp {
    void *module;
    std::array<std::array<void *, kDeviceVariantCount>, kElementTypeCount> functions;
    decltype(DeviceOp::kernels) shapes;
  };

  int load(const DeviceOp &op, LoadedOp &loaded) const {
    if (op.source == nullptr) return 0;
    void *module = nullptr;
    int result = driver_.load_module(&module, op.source);
    if (result != 0) return result;
    loaded.module = module;
    loaded.shapes = op.kernels;
    for (int type = 0; type < kElementTypeCount; ++type) {
      for (int variant = 0; variant <= kStrided && result == 0; ++variant) {
        if (op.kernels[type][variant].name == nullptr) continue;
        result = driver_.find_function(&loaded.functions[type][variant], module,
                                       op.kernels[type][variant].name);
      }
    }
    return result;
  }

  CudaDriver driver_{};
  CUctx_st *context_ = nullptr;
  std::array<LoadedOp, kMaxDeviceOps> loaded_{};
};

}  // namespace
}  // namespace sluice

sluice_status sluice_cuda_context_create(CUctx_st *cuda, CUstream_st *stream,
                                         sluice_context **context) {
  return sluice::create_device_context<sluice::Cuda>(context, cuda, stream);
}

sluice_status sluice_cuda_context_set_stream(sluice_context *context, CUstream_st *stream) {
  if (context == nullptr) return SLUICE_ERROR_NULL_POINTER;
  if (context->device == nullptr ||
      std::strcmp(context->device->name(), sluice::Cuda::kName) != 0) {
    return SLUICE_ERROR_WRONG_BACKEND;
  }
  static_cast<sluice::Cuda *>(context->device)->stream = stream;
  return SLUICE_OK;
}
