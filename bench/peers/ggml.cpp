// ggml's row kernels, called directly, which spares them the graph's overhead.
#include <ggml-cpu.h>
#include <ggml.h>

#include "bench/implementation.h"

// Exported by libggml-cpu, but declared only in its private headers.
extern "C" void ggml_vec_silu_f32(int count, float *y, const float *x);
extern "C" void ggml_vec_swiglu_f32(int count, float *y, const float *gate, const float *up);

namespace sluice::bench {
namespace {

Runner prepare(const Workload &work) {
  const std::string &op = work.cell.name;
  if (op != "silu" && op != "swiglu") throw Unsupported("no such vector kernel");
  if (work.cell.type->dtype != SLUICE_F32) throw Unsupported("its vector kernels are f32 only");
  for (const sluice_output &view : work.views) {
    if (view.col_stride != 1) throw Unsupported("it takes contiguous rows only");
  }
  if (ggml_cpu_has_avx512() != 0 && measured_target() != "avx512") {
    throw Unsupported("this build cannot be held below AVX-512");
  }
  if (ggml_cpu_has_avx2() != 0 && measured_target() == "baseline") {
    throw Unsupported("this build cannot be held below AVX2");
  }
  // As ggml's graph does, threads take whole rows.
  const auto row_of = [&work, gated = op == "swiglu"](int64_t row) {
    const auto cols = static_cast<int>(work.cell.cols);
    const auto at = [&](int k) {
      return reinterpret_cast<float *>(work.start(k)) + row * work.views[k].row_stride;
    };
    if (gated) return ggml_vec_swiglu_f32(cols, at(2), at(0), at(1));
    ggml_vec_silu_f32(cols, at(1), at(0));
  };
  return repeating([row_of, rows = work.cell.rows, threads = work.cell.threads] {
    if (threads == 1 || rows == 1) {
      for (int64_t row = 0; row < rows; ++row) row_of(row);
      return;
    }
#pragma omp parallel for num_threads(threads)
    for (int64_t row = 0; row < rows; ++row) row_of(row);
  });
}

std::string describe() {
  std::string path = "no vector path";
  if (ggml_cpu_has_neon() != 0) path = "NEON";
  if (ggml_cpu_has_avx2() != 0) path = "AVX2";
  if (ggml_cpu_has_avx512() != 0) path = "AVX512";
  return ggml_version() + (", " + path);
}

const RegisterImplementation kRegistered([] { return Implementation{"ggml", describe, prepare}; });

}  // namespace
}  // namespace sluice::bench
