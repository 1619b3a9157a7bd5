#include "tests/support/backend.h"

#include <deque>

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

std::vector<std::string> backend_names() { return cpu_target_names(); }

std::unique_ptr<Backend> open_backend(const std::string &name) {
  return std::make_unique<CpuBackend>(name);
}

}  // namespace sluice::testing
