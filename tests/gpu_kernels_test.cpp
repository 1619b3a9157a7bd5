// A GPU has several kernels for each op. The wide ones must give the bits of the strided one.
#include <deque>

#include "testbed/gpu.h"
#include "tests/backend_test.h"
#include "tests/support/learnable.h"

namespace sluice::testing {
namespace {

struct Tensor {
  const ElementType &type;
  int64_t rows, cols;
  int64_t col_stride = 1;  // two in a row with stride 2 are interleaved
};

class GpuKernels : public BackendTest {
 protected:
  // Runs `op` on the tensors as they are described, and on copies that only fit the strided kernel.
  void expect_bits_of_strided(const Operation &op, const std::vector<Tensor> &tensors) {
    std::deque<Buffer> buffers;
    std::vector<View> wide;
    std::vector<View> strided;
    for (const auto &[element, rows, cols, step] : tensors) {
      const bool is_input = std::ssize(wide) < op.inputs;
      const int64_t pitch = (cols * step / 16 + 1) * 16;
      if (step == 2 && !wide.empty() && wide.back().col_stride == 2 && wide.back().offset == 0) {
        wide.push_back({wide.back().buffer, rows, cols, pitch, step, 1});
      } else {
        wide.push_back({&buffers.emplace_back(element, rows * pitch), rows, cols, pitch, step, 0});
      }
      strided.push_back(
          {&buffers.emplace_back(element, 3 * rows * cols), rows, cols, 3 * cols, 3, 0});
      const Bits values = random_values(element, rows * cols, element.size == 1 ? 0 : wild, random);
      for (int64_t i = 0; is_input && i < rows * cols; ++i) {
        for (const View &view : {wide.back(), strided.back()})
          view.buffer->set(view.index(i / cols, i % cols), values[step == 0 ? i / cols : i]);
      }
    }
    for (std::vector<View> *views : {&wide, &strided}) {
      if (std::ssize(*views) < op.operands()) add_workspace(*views, buffers);
      check(backend->run(op, *views));
    }
    for (size_t k = op.inputs; k < tensors.size(); ++k) {
      const auto &[element, rows, cols, step] = tensors[k];
      for (int64_t i = 0; i < rows * cols; ++i) {
        const uint32_t a = wide[k].buffer->get(wide[k].index(i / cols, i % cols));
        const uint32_t b = strided[k].buffer->get(strided[k].index(i / cols, i % cols));
        const uint32_t nan = element.dtype == SLUICE_FP8_E4M3 ? 0x7f : ~0U;
        ASSERT_TRUE(
            a == b || (a & b & nan) == nan ||
            (element.size > 1 && std::isnan(element.decode(a)) && std::isnan(element.decode(b))))
            << op.name << " on " << tensors[0].rows << " x " << tensors[0].cols << ", operand " << k
            << ", element " << i << ": " << a << " and " << b;
      }
    }
  }

  void add_workspace(std::vector<View> &views, std::deque<Buffer> &buffers) {
    int64_t floats = 0;
    check(sluice_learnable_swish_workspace(backend->context(),
                                           sluice_as_input(views[0].at(nullptr)),
                                           sluice_as_input(views[1].at(nullptr)), &floats));
    views.push_back(View::row(buffers.emplace_back(kF32, floats)));
  }

  double wild = 0.01;
};

TEST_P(GpuKernels, InterleavedAndBroadcastOperands) {
  const auto with_step = [&](int64_t step) { return Tensor{type, 3, 203, step}; };
  const Tensor dense = with_step(1);
  const Tensor same = with_step(0);
  const Tensor paired = with_step(2);
  for (const sluice_gating &gating : {sluice_gating_default(), sluice_gating_gpt_oss()}) {
    expect_bits_of_strided(swiglu("swiglu", gating), {paired, paired, dense});
    expect_bits_of_strided(swiglu("swiglu", gating), {same, dense, dense});
    const Operation backward = swiglu_backward("swiglu_backward", gating);
    expect_bits_of_strided(backward, {paired, paired, dense, paired, paired});
    expect_bits_of_strided(backward, {dense, dense, same, dense, dense});
  }
}

TEST_P(GpuKernels, BetasByRowAndByColumn) {
  for (const auto &[rows, cols] : {std::pair{6, 8}, {9, 200}, {30, 1032}}) {
    const Tensor x{type, rows, cols};
    for (const Tensor &beta : {Tensor{kF32, 1, 1}, Tensor{kF32, 3, 1}, Tensor{kF32, 1, cols}}) {
      wild = 0.01;
      expect_bits_of_strided(learnable_swish(), {x, beta, x});
      wild = 0;  // or most sums would be NaN
      expect_bits_of_strided(learnable_swish_backward(), {x, beta, x, x, beta});
    }
  }
}

// From one thread to several warps for a group, and on to more than a block holds.
TEST_P(GpuKernels, GroupsOfEveryWidth) {
  wild = 0.0005;
  for (const auto &[cols, group, step] : {std::tuple{16, 0, 1},
                                          {208, 32, 2},
                                          {2176, 128, 1},
                                          {1008, 0, 1},
                                          {2064, 0, 2},
                                          {8208, 0, 1}}) {
    const auto quantize = [scaling = sluice_scaling{group, 0}](const sluice_context *context,
                                                               auto v) {
      return sluice_swiglu_quantize_dynamic(context, sluice_as_input(v[0]), sluice_as_input(v[1]),
                                            nullptr, scaling, v[2], v[3]);
    };
    const Tensor scales{kF32, 3, group == 0 ? 1 : (cols + group - 1) / group};
    const Tensor input{type, 3, cols, step};
    expect_bits_of_strided({"quantize_dynamic", 2, 2, {}, quantize},
                           {input, input, {kFp8, 3, cols}, scales});
  }
}

std::vector<std::string> gpu_names() {
  std::vector<std::string> names = backend_names();
  std::erase_if(names, std::not_fn(is_gpu));
  return names;
}

INSTANTIATE_TEST_SUITE_P(, GpuKernels, every_type_on(gpu_names()), backend_test_name);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(GpuKernels);

}  // namespace
}  // namespace sluice::testing
