#pragma once

#include <sluice/cuda.h>

#include "testbed/driver_call.h"
#include "testbed/gpu.h"

namespace sluice::testing {

// A driver call that throws on failure. The arguments must have the sizes of its parameters.
template <typename... Args>
void cu(const char *name, Args... args) {
  check_driver(reinterpret_cast<int (*)(Args...)>(driver_function("libcuda.so.1", name))(args...),
               name);
}

class CudaGpu : public Gpu {
 public:
  static CudaGpu &first();
  static int count();
  explicit CudaGpu(int ordinal);

  [[nodiscard]] std::string description() const override { return name_; }
  [[nodiscard]] sluice_context *context() const override { return sluice_.get(); }
  [[nodiscard]] Context create_lazy_context() const final;
  Memory allocate(size_t bytes) override;
  void upload(void *to, const void *from, size_t bytes) override;
  void download(void *to, const void *from, size_t bytes) override;
  void finish() override;
  void enqueue_copy(void *to, const void *from, size_t bytes) override;

  void make_current() const { cu("cuCtxSetCurrent", cuda); }

  CUctx_st *cuda = nullptr;
  CUstream_st *stream = nullptr;

 private:
  std::string name_;
  Context sluice_;
};

}  // namespace sluice::testing
