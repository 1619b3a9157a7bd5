#include <pthread.h>

#include <bit>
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
    if (const int result = driver_.init(0); result != 0) {
      const bool is_absent = result == CudaDriver::kNoDevice || result == CudaDriver::kStubLibrary;
      return checked("cuInit", result,
                     is_absent ? SLUICE_ERROR_NO_CUDA_DRIVER : SLUICE_ERROR_DRIVER);
    }
    if (context == nullptr) driver_.current_context(&context);
    if (context == nullptr) return SLUICE_ERROR_NO_CUDA_CONTEXT;
    const CurrentContext current(driver_, context);
    if (current.result != 0)
      return checked("cuCtxPushCurrent", current.result, SLUICE_ERROR_NO_CUDA_CONTEXT);
    context_ = context;
    stream = first_stream;
    int device = 0;
    int major = 0;
    int minor = 0;
    int result = driver_.current_device(&device);
    if (result == 0) result = driver_.device_attribute(&major, CudaDriver::kMajor, device);
    if (result == 0) result = driver_.device_attribute(&minor, CudaDriver::kMinor, device);
    if (result != 0) return checked("cuDeviceGetAttribute", result);
    converts_fp8_ = 10 * major + minor >= kFp8Architecture;
    // The smallest op shows now whether this driver can compile for this device at all.
    return prepare(ops::sum.index);
  }

  sluice_status prepare(size_t op) override {
    const DeviceOp *kernels = op_at(device_ops::cuda, op);
    if (kernels == nullptr || loaded_[op].is_ready.load(std::memory_order_acquire))
      return SLUICE_OK;
    const CurrentContext current(driver_, context_);
    if (current.result != 0) return checked("cuCtxPushCurrent", current.result);
    // Loading is no part of any stream. In this mode it is allowed while a graph is being captured.
    int mode = CudaDriver::kRelaxedCapture;
    if (const int result = driver_.exchange_capture_mode(&mode); result != 0)
      return checked("cuThreadExchangeStreamCaptureMode", result);
    pthread_mutex_lock(&loading_);
    const sluice_status status = load(*kernels, loaded_[op]);
    pthread_mutex_unlock(&loading_);
    driver_.exchange_capture_mode(&mode);
    return status;
  }

  [[nodiscard]] const char *name() const override { return kName; }

  sluice_status run(const Op &op, const Call &call, const DeviceMemory &memory) override {
    // The GPU would fault, which ruins the whole context.
    for (int i = 0; i < call.operand_count; ++i) {
      if ((call.operands[i].address & (call.sizes[i] - 1)) != 0) return SLUICE_ERROR_MISALIGNED;
    }
    const CurrentContext current(driver_, context_);
    if (current.result != 0) return checked("cuCtxPushCurrent", current.result);
    if (const sluice_status status = prepare(op.index); status != SLUICE_OK) return status;
    const auto &functions = loaded_[op.index].functions[call.type_index];
    const LaunchPlan plan(op, loaded_[op.index].shapes[call.type_index], call, memory);
    return plan.for_each([&](Launch &launch) {
      void *argument = &launch.arguments;
      const auto [x, y, z] = launch.blocks;
      return checked("cuLaunchKernel",
                     driver_.launch(functions[launch.variant], x, y, z, launch.threads[0],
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
    std::atomic<bool> is_ready;
    void *module;
    std::array<std::array<void *, kDeviceVariantCount>, kElementTypeCount> functions;
    decltype(DeviceOp::kernels) shapes;
  };

  // Keeps the cause of a failure. Its status is `otherwise`, unless the result has one of its own.
  sluice_status checked(const char *call, int result,
                        sluice_status otherwise = SLUICE_ERROR_DRIVER) {
    if (result == 0) return SLUICE_OK;
    const char *name = nullptr;
    driver_.error_name(result, &name);
    record_failure(call, name == nullptr ? "unknown error" : name, result);
    keep_error(result);
    switch (result) {
      case CudaDriver::kNoCompiler:
      case CudaDriver::kCompilerDisabled: return SLUICE_ERROR_NO_COMPILER;
      case CudaDriver::kDriverMismatch:
      case CudaDriver::kIncompatibleDevice: return SLUICE_ERROR_DRIVER_MISMATCH;
      default: return otherwise;
    }
  }

  sluice_status load_module(const DeviceOp &op, void *&module) {
    std::array<char, 1024> log{};
    std::array options{CudaDriver::kErrorLog, CudaDriver::kErrorLogSize};
    const auto compile = [&](const char *source) {
      std::array<void *, 2> values{log.data(), std::bit_cast<void *>(log.size() - 1)};
      return driver_.load_module(&module, source, options.size(), options.data(), values.data());
    };
    // A driver may be new enough for the device, but not for the PTX that converts to FP8.
    int result = CudaDriver::kUnsupportedPtx;
    if (converts_fp8_ && op.fp8_source != nullptr) result = compile(op.fp8_source);
    if (result == CudaDriver::kUnsupportedPtx) result = compile(op.source);
    if (result == 0) return SLUICE_OK;
    module = nullptr;
    const sluice_status status =
        checked("cuModuleLoadDataEx", result,
                result == CudaDriver::kOutOfMemory ? SLUICE_ERROR_OUT_OF_MEMORY
                                                   : SLUICE_ERROR_KERNEL_BUILD);
    record_build_log(log.data());
    return status;
  }

  // After a failure, the next call takes it up from there.
  sluice_status load(const DeviceOp &op, LoadedOp &loaded) {
    if (op.source == nullptr || loaded.is_ready.load(std::memory_order_relaxed)) return SLUICE_OK;
    sluice_status status = loaded.module == nullptr ? load_module(op, loaded.module) : SLUICE_OK;
    loaded.shapes = op.kernels;
    for (int type = 0; type < kElementTypeCount; ++type) {
      for (int variant = 0; variant < kWideOnCpu && status == SLUICE_OK; ++variant) {
        const char *name = op.kernels[type][variant].name;
        if (name == nullptr) continue;
        status =
            checked("cuModuleGetFunction",
                    driver_.find_function(&loaded.functions[type][variant], loaded.module, name),
                    SLUICE_ERROR_KERNEL_BUILD);
      }
    }
    loaded.is_ready.store(status == SLUICE_OK, std::memory_order_release);
    return status;
  }

  CudaDriver driver_{};
  CUctx_st *context_ = nullptr;
  bool converts_fp8_ = false;
  pthread_mutex_t loading_ = PTHREAD_MUTEX_INITIALIZER;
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
