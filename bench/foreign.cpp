// Peers that are written in another language.
#include "bench/entry.h"
#include "bench/implementation.h"
#include "testbed/cuda_gpu.h"

void sluice_bench_add_peer(const char *name, const char *description, const char *runs_on,
                           const char *(*prepare)(const sluice_bench_workload *),
                           void (*run)(int64_t times)) {
  using namespace sluice::bench;
  const auto prepare_runner = [prepare, run](const Workload &work) -> Runner {
    const bool on_cuda = measured_target() == "cuda";
    const sluice_bench_workload workload{
        work.cell.text.c_str(), work.cell.op.inputs, work.cell.op.operands(), work.views.data(),
        on_cuda ? static_cast<sluice::testing::CudaGpu *>(work.gpu)->stream : nullptr};
    if (const char *reason = prepare(&workload)) throw Unsupported(reason);
    return run;
  };
  implementations().push_back(
      {name, [text = std::string(description)] { return text; }, prepare_runner, runs_on});
}
