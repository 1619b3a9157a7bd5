#include "bench/implementation.h"

namespace sluice::bench {
namespace {

std::string describe() {
  const std::string &name = measured_target();
  return testing::is_gpu(name) ? name + " on " + testing::open_gpu(name).description() : name;
}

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
  const auto betas = [&](const testing::Gpu::Memory &memory) {
    return sluice_dense_output(memory.get(), SLUICE_F32, work.cell.beta_rows, work.cell.beta_cols);
  };
  const int64_t channels = work.cell.beta_rows * work.cell.beta_cols;
  const std::array held{floats(channels), floats(channels)};
  const sluice_input beta = sluice_as_input(betas(held[0]));
  if (work.cell.op.inputs == 1) {
    return repeating([x, beta, held, backend, y = work.views[1]] {
      check(sluice_learnable_swish(backend->context(), x, beta, y));
    });
  }
  int64_t needed = 0;
  check(sluice_learnable_swish_workspace(backend->context(), x, beta, &needed));
  return repeating(
      [x, beta, held, backend, needed, &work, dbeta = betas(held[1]), workspace = floats(needed)] {
        check(sluice_learnable_swish_backward(backend->context(), x, beta,
                                              sluice_as_input(work.views[1]), work.views[2], dbeta,
                                              workspace.get(), needed));
      });
}

Runner row_at_a_time(const Workload &work, const std::shared_ptr<testing::Backend> &backend) {
  if (work.cell.threads > 1)
    throw std::invalid_argument(work.cell.text + ": by_rows takes one thread");
  return repeating([&work, backend, views = work.views]() mutable {
    for (int64_t row = 0; row < work.cell.rows; ++row) {
      for (sluice_output &view : views) {
        view.rows = 1;
        view.offset = row * view.row_stride;
      }
      check(work.cell.op.call(backend->context(), views));
    }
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
    if (work.cell.is_learnable()) return learning_beta(work, backend);
    if (work.cell.layout == "by_rows") return row_at_a_time(work, backend);
    return repeating([&work, backend, context = backend->context()] {
      check(work.cell.op.call(context, work.views));
    });
  };
  return {name, describe, prepare, runs_on};
}

const RegisterImplementation kDefault([] {
  return configured("sluice", "any", [](const Cell &, sluice_context *) {});
});

// What the cell's layout, short groups or values cost: the same op on one row of normal values.
const RegisterImplementation kDense([] {
  Implementation dense = configured("sluice_dense", "cpu", [](const Cell &, sluice_context *) {});
  dense.computes = false;
  dense.prepare = [prepare = dense.prepare](const Workload &work) -> Runner {
    const Cell &cell = work.cell;
    const bool is_plain =
        cell.layout == "dense" && cell.values == "normal" && cell.group <= cell.cols;
    if (is_plain || cell.layout == "read_back" || work.elements() > 100'000'000)
      throw Unsupported("other layouts and values only, up to 100 million elements");
    const auto row = std::make_shared<Workload>(
        Cell(cell.name + "/" + cell.type->name + "/1x" + std::to_string(work.elements()) +
             "/dense/normal/" + std::to_string(cell.threads)),
        nullptr);
    return [row, run = prepare(*row)](int64_t times) { run(times); };
  };
  return dense;
});

const RegisterImplementation kFast([] {
  return configured("sluice_fast", "cpu", [](const Cell &cell, sluice_context *context) {
    if (cell.type->dtype != SLUICE_F32 || !cell.op.has_fast_form)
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
