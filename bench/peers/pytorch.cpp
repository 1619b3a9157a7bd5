// PyTorch's eager kernels, called from C++ into tensors that already exist, which spares them
// Python and allocation.
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/clamp.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>
#include <c10/core/InferenceMode.h>
#include <torch/version.h>

#include "bench/implementation.h"

namespace sluice::bench {
namespace {

std::vector<at::Tensor> tensors(const Workload &work) {
  constexpr std::array kTypes{at::kFloat, at::kHalf, at::kBFloat16};
  std::vector<at::Tensor> all;
  for (const sluice_output &view : work.views) {
    all.push_back(at::from_blob(work.start(static_cast<int>(all.size())), {view.rows, view.cols},
                                {view.row_stride, view.col_stride}, kTypes.at(view.dtype - 1)));
  }
  return all;
}

Runner eager(const Workload &work) {
  if (work.cell.codes != nullptr) throw Unsupported("pytorch_python takes the quantised cells");
  at::set_num_threads(work.cell.threads);
  std::vector<at::Tensor> t = tensors(work);
  const std::string &op = work.cell.name;
  at::Tensor beta = at::scalar_tensor(testing::kSwishBeta);
  const int64_t beta_rows = work.cell.beta_rows;
  const int64_t beta_cols = work.cell.beta_cols;
  if (beta_rows * beta_cols > 1) {
    beta = beta.to(t[0].dtype()).repeat({1, beta_rows, beta_cols});
    for (at::Tensor &tensor : t) tensor = tensor.view({-1, beta_rows, work.cell.cols});
  }
  const auto swish = [beta](const at::Tensor &x, at::Tensor &y) {
    at::mul_out(y, x, beta).sigmoid_().mul_(x);
  };
  if (op == "silu") return repeating([t]() mutable { at::silu_out(t[1], t[0]); });
  if (op == "swish" || op == "learnable_swish")
    return repeating([t, swish]() mutable { swish(t[0], t[1]); });
  if (op == "swiglu") return repeating([t]() mutable { at::silu_out(t[2], t[0]).mul_(t[1]); });
  if (op == "swiglu_gpt_oss") {
    return repeating([t, swish, clamped = at::empty_like(t[2])]() mutable {
      swish(at::clamp_out(clamped, t[0], std::nullopt, 7), t[2]);
      t[2].mul_(at::clamp_out(clamped, t[1], -7, 7).add_(1));
    });
  }
  if (op == "silu_backward")
    return repeating([t]() mutable { at::silu_backward_out(t[2], t[1], t[0]); });
  if (op == "swiglu_backward") {
    return repeating([t]() mutable {
      at::silu_backward_out(t[3], at::mul_out(t[3], t[1], t[2]), t[0]);
      at::silu_out(t[4], t[0]).mul_(t[2]);
    });
  }
  if (op == "swish_backward") {
    return repeating(
        [t, beta]() mutable { at::silu_backward_out(t[2], t[1], at::mul_out(t[2], t[0], beta)); });
  }
  if (op == "learnable_swish_backward") {
    return repeating(
        [t, beta, scaled = at::empty_like(t[0]), terms = at::empty_like(t[0])]() mutable {
          at::silu_backward_out(t[2], t[1], at::mul_out(scaled, t[0], beta));
          at::sigmoid_backward_out(terms, at::mul_out(terms, t[1], t[0]), scaled.sigmoid_())
              .mul_(t[0])
              .sum_to_size(beta.sizes());
        });
  }
  throw Unsupported("no such operation");
}

// Inference mode skips autograd's bookkeeping on every call.
Runner prepare(const Workload &work) {
  const c10::InferenceMode while_preparing;
  return [run = eager(work)](int64_t times) {
    const c10::InferenceMode while_running;
    run(times);
  };
}

const RegisterImplementation kRegistered([] {
  return Implementation{"pytorch", [] { return TORCH_VERSION ", " + at::get_cpu_capability(); },
                        prepare};
});

}  // namespace
}  // namespace sluice::bench
