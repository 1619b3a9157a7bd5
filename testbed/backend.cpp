#include "testbed/backend.h"

#include <deque>
#include <map>

#include "testbed/gpu.h"

namespace sluice::testing {
namespace {

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(const std::string &target) { context_.set_target(target.c_str()); }

  sluice_status run(const Operation &op, const std::vector<View> &views) override {
    std::vector<sluice_output> placed;
    placed.reserve(views.size());
    for (const View &view : views) placed.push_back(view.at(view.buffer->data));
    return op.call(context(), placed);
  }

  [[nodiscard]] sluice_context *context() const override { return context_.get(); }

 private:
  Context context_;
};

// Copies whole buffers there and back, so that a stray write shows on the host.
class GpuBackend : public Backend {
 public:
  explicit GpuBackend(Gpu &gpu) : gpu_(gpu) {}

  sluice_status run(const Operation &op, const std::vector<View> &views) override {
    std::map<Buffer *, Gpu::Memory> mirrors;
    std::vector<sluice_output> placed;
    for (const View &view : views) {
      Gpu::Memory &mirror = mirrors[view.buffer];
      if (mirror == nullptr) {
        mirror = gpu_.allocate(view.buffer->bytes());
        gpu_.upload(mirror.get(), view.buffer->data, view.buffer->bytes());
      }
      placed.push_back(view.at(mirror.get()));
    }
    const sluice_status status = op.call(context(), placed);
    for (const auto &[buffer, mirror] : mirrors)
      gpu_.download(buffer->data, mirror.get(), buffer->bytes());
    return status;
  }

  [[nodiscard]] sluice_context *context() const override { return gpu_.context(); }

 private:
  Gpu &gpu_;
};

}  // namespace

std::vector<Bits> Backend::evaluate(const Operation &op, const ElementType &type,
                                    const std::vector<Bits> &inputs) {
  const auto count = static_cast<int64_t>(inputs.at(0).size());
  std::deque<Buffer> buffers;
  std::vector<View> views;
  for (int k = 0; k < op.operands(); ++k) {
    views.push_back(View::row(buffers.emplace_back(type, count, Buffer::Guard::before)));
    for (int64_t i = 0; k < op.inputs && i < count; ++i) buffers[k].set(i, inputs[k][i]);
  }
  check(run(op, views));
  std::vector<Bits> outputs(op.outputs, Bits(count));
  for (int k = 0; k < op.outputs; ++k) {
    for (int64_t i = 0; i < count; ++i) outputs[k][i] = buffers[op.inputs + k].get(i);
  }
  return outputs;
}

std::vector<std::string> cpu_target_names() {
  std::vector<std::string> names;
  while (const char *name = sluice_target_name(names.size())) names.emplace_back(name);
  return names;
}

std::vector<std::string> backend_names() {
  std::vector<std::string> names = cpu_target_names();
#ifdef SLUICE_HAS_cuda
  names.emplace_back("cuda");
#endif
#ifdef SLUICE_HAS_opencl
  names.emplace_back("opencl");
#endif
  return names;
}

bool is_absent(sluice_status status) {
  return status == SLUICE_ERROR_UNSUPPORTED_TARGET || status == SLUICE_ERROR_NO_CUDA_DRIVER ||
         status == SLUICE_ERROR_NO_OPENCL_DRIVER;
}

std::unique_ptr<Backend> open_backend(const std::string &name) {
  if (is_gpu(name)) return std::make_unique<GpuBackend>(open_gpu(name));
  return std::make_unique<CpuBackend>(name);
}

}  // namespace sluice::testing
