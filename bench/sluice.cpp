#include "bench/implementation.h"

namespace sluice::bench {
namespace {

std::string describe() {
  const std::string &name = measured_target();
  return testing::is_gpu(name) ? name + " on " + testing::open_gpu(name).description() : name;
}

// With a single beta, as the peers have it.
Runner learning_beta(const Workload &work, const std::shared_ptr<testing::Backend> &backend) {
  const auto floats = [&](int64_t count) -> testing::Gpu::Memory {
    std::vector<float> values(std::max<int64_t>(count, 1), testing::kSwishBeta);
    if (work.gpu == nullptr) {
      const auto held = std::make_shared<std::vector<float>>(values);
      return {held, held->data()};
    }
    testing::Gpu::Memory memory = work.gpu->allocate(values.size() * sizeof(float));
    work.gpu->upload(memory.get(), values.data(), values.size() * sizeof(float));
    return memory;
  };
  const sluice_input x = sluice_as_input(work.views[0]);
  int64_t needed = 0;
  check(sluice_learnable_swish_workspace(backend->context(), x,
                                         sluice_dense_input(nullptr, SLUICE_F32, 1, 1), &needed));
  return repeating([=, &work, beta = floats(1), dbeta = floats(1), workspace = floats(needed)] {
    check(sluice_learnable_swish_backward(
        backend->context(), x, sluice_dense_input(beta.get(), SLUICE_F32, 1, 1),
        sluice_as_input(work.views[1]), work.views[2],
        sluice_dense_output(dbeta.get(), SLUICE_F32, 1, 1), workspace.get(), needed));
  });
}

// `configure` changes the context, or throws if that would make no difference to the cell.
Implementation configured(const char *name, const char *runs_on,
                          void (*configure)(const Cell &, sluice_context *)) {
  const auto prepare = [configure](const Workload &work) {
    const std::shared_ptr backend = testing::open_backend(measured_target());
    configure(work.cell, backend->context());
    if (work.cell.threads > 1)
      check(sluice_context_set_threads(backend->context(), work.cell.threads));
    if (work.cell.name == "learnable_swish_backward") return learning_beta(work, backend);
    return repeating([&work, backend, context = backend->context()] {
      check(work.cell.op.call(context, work.views));
    });
  };
  return {name, describe, prepare, runs_on};
}

const RegisterImplementation kDefault([] {
  return configured("sluice", "any", [](const Cell &, sluice_context *) {});
});

const RegisterImplementation kFast([] {
  return configured("sluice_fast", "cpu", [](const Cell &cell, sluice_context *context) {
    if (cell.type->dtype != SLUICE_F32 || cell.name.ends_with("backward") || cell.codes != nullptr)
      throw Unsupported("f32 forward ops only");
    check(sluice_context_set_precision(context, SLUICE_PRECISION_FAST));
  });
});

const RegisterImplementation kCached([] {
  return configured("sluice_never_streaming", "cpu", [](const Cell &cell, sluice_context *context) {
    if (cell.layout != "read_back") throw Unsupported("read_back cells only");
    check(sluice_context_set_streaming_threshold(context, SIZE_MAX));
  });
});

}  // namespace
}  // namespace sluice::bench
