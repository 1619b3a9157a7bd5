// What the back end asks of the driver, as recorded by the stand-in. No kernel runs here.
#include <bit>

#include "testbed/cuda_gpu.h"
#include "tests/backend_test.h"
#include "tests/cuda/stand_in.h"

namespace sluice::testing {
namespace {

class CudaHostSide : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      driver =
          reinterpret_cast<StandIn *(*)()>(driver_function("libcuda.so.1", kStandInFunction))();
    } catch (const std::runtime_error &) {
      GTEST_SKIP() << "only the stand-in for the driver records calls";
    }
    gpu = &CudaGpu::first();
    gpu->make_current();
    driver->recording = true;
  }

  void TearDown() override {
    if (driver != nullptr) *driver = {.loaded_modules = driver->loaded_modules};
  }

  // The launches of an in-place f16 SiLU on made-up memory.
  std::vector<RecordedLaunch> launches(int64_t rows, int64_t cols, int64_t row_stride,
                                       int64_t offset = 0) {
    driver->launches.clear();
    EXPECT_EQ(call(gpu->context(), rows, cols, row_stride, offset), SLUICE_OK);
    return driver->launches;
  }

  static sluice_status call(const sluice_context *context, int64_t rows = 1, int64_t cols = 8,
                            int64_t row_stride = 8, int64_t offset = 0) {
    const sluice_output view{
        std::bit_cast<void *>(kAddress), SLUICE_F16, rows, cols, row_stride, 1, offset};
    return sluice_silu(context, sluice_as_input(view), view);
  }

  // The nth tensor of a call, in made-up memory.
  static void *tensor(int n) { return std::bit_cast<void *>(kAddress * (n + 1)); }

  // The launch that quantises rows of bf16 to FP8.
  RecordedLaunch quantizing(const sluice_context *context, int64_t cols, int32_t group,
                            decltype(&sluice_packed_input) half = sluice_packed_input) {
    constexpr int64_t kRows = 2048;
    driver->launches.clear();
    check(sluice_swiglu_quantize_dynamic(
        context, half(tensor(0), SLUICE_BF16, kRows, cols, SLUICE_FIRST),
        half(tensor(0), SLUICE_BF16, kRows, cols, SLUICE_SECOND), nullptr, {group, 0},
        sluice_dense_output(tensor(1), SLUICE_FP8_E4M3, kRows, cols),
        sluice_dense_output(tensor(2), SLUICE_F32, kRows, group == 0 ? 1 : cols / group)));
    EXPECT_EQ(driver->launches.size(), 1);
    return driver->launches.at(0);
  }

  // The launches of a learnable Swish's gradient, on dense f16 rows.
  std::vector<RecordedLaunch> summing(int64_t rows, int64_t cols, int64_t beta_rows,
                                      int64_t beta_cols) {
    const auto like_x = [&](int n) {
      return sluice_dense_output(tensor(n), SLUICE_F16, rows, cols);
    };
    const sluice_input x = sluice_as_input(like_x(0));
    const sluice_input beta = sluice_dense_input(tensor(1), SLUICE_F32, beta_rows, beta_cols);
    int64_t floats = 0;
    check(sluice_learnable_swish_workspace(gpu->context(), x, beta, &floats));
    driver->launches.clear();
    check(sluice_learnable_swish_backward(
        gpu->context(), x, beta, x, like_x(2),
        sluice_dense_output(tensor(3), SLUICE_F32, beta_rows, beta_cols), tensor(4), floats));
    return driver->launches;
  }

  static constexpr uintptr_t kAddress = uintptr_t{1} << 40;
  StandIn *driver = nullptr;
  CudaGpu *gpu = nullptr;
};

TEST_F(CudaHostSide, ALaterCallOnlyLaunches) {
  launches(1, 8, 8);
  driver->calls.clear();
  const auto made = launches(32, 14336, 14336);
  EXPECT_EQ(driver->calls, (std::vector<std::string>{"cuCtxGetCurrent", "cuLaunchKernel"}));
  ASSERT_EQ(made.size(), 1);
  EXPECT_EQ(made[0].stream, gpu->stream);
  EXPECT_EQ(made[0].context, gpu->cuda);
}

TEST_F(CudaHostSide, RefusedAndEmptyCallsNeverReachTheDriver) {
  EXPECT_EQ(call(gpu->context(), 2, 8, 4), SLUICE_ERROR_SELF_OVERLAP);
  EXPECT_EQ(call(gpu->context(), 0), SLUICE_OK);
  EXPECT_TRUE(driver->calls.empty());
}

TEST_F(CudaHostSide, OnlyAlignedRowsTakeTheWideKernel) {
  EXPECT_EQ(launches(4, 3420, 3420).at(0).kernel, "sluice_silu_f16_wide");  // one long row
  EXPECT_EQ(launches(4, 3420, 3424).at(0).kernel, "sluice_silu_f16_wide");
  EXPECT_EQ(launches(4, 3420, 3428).at(0).kernel, "sluice_silu_f16_strided");
  EXPECT_EQ(launches(1, 3420, 3420, 3420).at(0).kernel, "sluice_silu_f16_strided");
}

TEST_F(CudaHostSide, GroupsAreHeldInRegistersUpToABlock) {
  const std::string prefix = "sluice_swiglu_dynamic_fp8_bf16_";
  const RecordedLaunch groups = quantizing(gpu->context(), 14336, 128);
  EXPECT_EQ(groups.kernel, prefix + "wide");
  EXPECT_EQ(groups.threads, (std::array{128U, 1U}));
  EXPECT_EQ(groups.blocks, (std::array{7U, 2048U, 1U}));
  EXPECT_EQ(quantizing(gpu->context(), 2880, 32, sluice_interleaved_input).kernel,
            prefix + "wide_interleaved");
  EXPECT_EQ(quantizing(gpu->context(), 2048, 0).kernel, prefix + "wide");
  EXPECT_EQ(quantizing(gpu->context(), 14336, 0).kernel, prefix + "wide_long");
  EXPECT_EQ(quantizing(gpu->context(), 3420, 0).kernel, prefix + "strided");
}

TEST_F(CudaHostSide, InterleavedBroadcastAndLearnableCallsAreWide) {
  const auto kernel_for = [&](const sluice_input &gate, const sluice_input &up) {
    check(sluice_swiglu(gpu->context(), gate, up, nullptr,
                        sluice_dense_output(tensor(2), SLUICE_F16, 4, 64)));
    return driver->launches.back().kernel;
  };
  const auto half = [](int n, sluice_half which) {
    return sluice_interleaved_input(tensor(n), SLUICE_F16, 4, 64, which);
  };
  EXPECT_EQ(kernel_for(half(0, SLUICE_FIRST), half(0, SLUICE_SECOND)),
            "sluice_swiglu_f16_wide_interleaved");
  EXPECT_EQ(kernel_for(half(0, SLUICE_FIRST), half(1, SLUICE_SECOND)), "sluice_swiglu_f16_strided");
  EXPECT_EQ(kernel_for(sluice_dense_input(tensor(0), SLUICE_F16, 4, 64),
                       {tensor(1), SLUICE_F16, 4, 64, 1, 0, 1}),
            "sluice_swiglu_f16_wide");
  const std::string prefix = "sluice_learnable_swish_backward_f16_";
  EXPECT_EQ(summing(512, 96, 1, 96).at(0).kernel, prefix + "wide");
  EXPECT_EQ(summing(3072, 784, 96, 1).at(0).kernel, prefix + "wide_beta_by_row");
}

TEST_F(CudaHostSide, SumsOfAnyNumberOfBatchesFitTheGrid) {
  // The stand-in refuses a grid that is too tall.
  EXPECT_EQ(summing(int64_t{2} * 540'000'000, 2, 2, 1).back().kernel, "sluice_sum_f32_strided");
}

TEST_F(CudaHostSide, AnOpIsCompiledOnceAtItsFirstCallOrWhenAsked) {
  const int modules = driver->loaded_modules;
  const Context context = gpu->create_lazy_context();
  EXPECT_EQ(driver->loaded_modules, modules + 1);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(call(context.get()), SLUICE_OK);
  EXPECT_EQ(driver->loaded_modules, modules + 2);
  EXPECT_EQ(sluice_context_prepare(context.get()), SLUICE_OK);
  driver->calls.clear();
  quantizing(context.get(), 128, 128);
  EXPECT_EQ(driver->calls, (std::vector<std::string>{"cuCtxGetCurrent", "cuLaunchKernel"}));
}

TEST_F(CudaHostSide, EachArchitectureGetsTheNewestPtxThatItCanRun) {
  for (const auto &[architecture, target] : {std::pair{80, 80}, {87, 80}, {89, 89}, {120, 89}}) {
    driver->architecture = architecture;
    quantizing(gpu->create_lazy_context().get(), 128, 128);
    EXPECT_EQ(driver->last_target, target);
  }
  const Context context = gpu->create_lazy_context();
  driver->newest_target = 80;
  quantizing(context.get(), 128, 128);
  EXPECT_EQ(driver->last_target, 80);
}

TEST_F(CudaHostSide, ThePerThreadStreamIsPassedOn) {
  auto *per_thread = std::bit_cast<CUstream_st *>(uintptr_t{2});
  const Context context = gpu->create_lazy_context();
  check(sluice_cuda_context_set_stream(context.get(), per_thread));
  EXPECT_EQ(call(context.get()), SLUICE_OK);
  EXPECT_EQ(driver->launches.at(0).stream, per_thread);
}

TEST_F(CudaHostSide, AFailedBuildHasALogAndCanBeTriedAgain) {
  const Context context = gpu->create_lazy_context();
  driver->architecture = 75;
  EXPECT_EQ(call(context.get()), SLUICE_ERROR_KERNEL_BUILD);
  EXPECT_EQ(sluice_context_driver_error(context.get()), 218);
  EXPECT_TRUE(
      std::string(sluice_driver_failure(nullptr))
          .ends_with(
              "(218)\nSM version specified by .target is higher than default SM version assumed"));
  EXPECT_TRUE(driver->launches.empty());
  driver->architecture = 80;
  EXPECT_EQ(call(context.get()), SLUICE_OK);
}

TEST_F(CudaHostSide, BlocksFitTheRows) {
  const RecordedLaunch long_row = launches(1, 1 << 24, 0).at(0);
  EXPECT_EQ(uint64_t{long_row.blocks[0]} * long_row.threads[0] * 8, 1 << 24);
  EXPECT_EQ(long_row.threads[1], 1);
  const RecordedLaunch short_rows = launches(4096, 96, 192).at(0);
  EXPECT_LE(short_rows.threads[0], 16);
  EXPECT_EQ(short_rows.blocks[1] * short_rows.threads[1], 4096);
}

TEST_F(CudaHostSide, HugeTensorsAreCoveredExactlyWithinTheIndexLimit) {
  using Shape = std::array<int64_t, 3>;
  for (const auto &[rows, cols, stride] :
       {Shape{1, (int64_t{1} << 33) + 5, 0}, Shape{300001, 14336, 28672},
        Shape{3, 100, int64_t{1} << 35}, Shape{20000003, 8, 16}}) {
    int64_t row = 0;
    int64_t col = 0;
    for (const RecordedLaunch &launch : launches(rows, cols, stride)) {
      const DeviceArguments &args = launch.arguments;
      ASSERT_EQ(args.operands[0].address, kAddress + 2 * (row * stride + col));
      ASSERT_LE((args.rows - 1) * args.operands[0].row_stride + args.cols, kIndexLimit);
      ASSERT_GE(int64_t{launch.blocks[0]} * launch.threads[0] * 8, args.cols);
      ASSERT_GE(int64_t{launch.blocks[1]} * launch.threads[1], args.rows);
      col = (col + args.cols) % cols;
      if (col == 0) row += args.rows;
    }
    EXPECT_EQ(row, rows);
    EXPECT_EQ(col, 0);
  }
}

TEST_F(CudaHostSide, TheStreamCanChangeAndModulesGoWithTheContext) {
  const int modules = driver->loaded_modules;
  sluice_context *context = nullptr;
  ASSERT_EQ(sluice_cuda_context_create(nullptr, nullptr, &context), SLUICE_OK);
  EXPECT_GT(driver->loaded_modules, modules);
  EXPECT_EQ(call(context), SLUICE_OK);
  EXPECT_EQ(sluice_cuda_context_set_stream(context, gpu->stream), SLUICE_OK);
  EXPECT_EQ(call(context), SLUICE_OK);
  EXPECT_EQ(driver->launches.at(0).stream, nullptr);
  EXPECT_EQ(driver->launches.at(1).stream, gpu->stream);
  sluice_context_destroy(context);
  EXPECT_EQ(driver->loaded_modules, modules);
}

TEST_F(CudaHostSide, AFailedLaunchReportsTheDriversCode) {
  driver->failing_call = "cuLaunchKernel";
  driver->failure = 719;
  EXPECT_EQ(call(gpu->context()), SLUICE_ERROR_DRIVER);
  EXPECT_EQ(sluice_context_driver_error(gpu->context()), 719);
}

TEST_F(CudaHostSide, AFailedCreationNamesItsCauseAndKeepsNothing) {
  const int modules = driver->loaded_modules;
  for (const auto &[name, successes, failure, status] :
       {std::tuple{"cuInit", 0, 100, SLUICE_ERROR_NO_CUDA_DRIVER},
        std::tuple{"cuInit", 0, 803, SLUICE_ERROR_DRIVER_MISMATCH},
        std::tuple{"cuInit", 0, 999, SLUICE_ERROR_DRIVER},
        std::tuple{"cuModuleLoadDataEx", 0, 218, SLUICE_ERROR_KERNEL_BUILD},
        std::tuple{"cuModuleLoadDataEx", 0, 221, SLUICE_ERROR_NO_COMPILER},
        std::tuple{"cuModuleLoadDataEx", 0, 2, SLUICE_ERROR_OUT_OF_MEMORY},
        std::tuple{"cuModuleGetFunction", 1, 500, SLUICE_ERROR_KERNEL_BUILD}}) {
    driver->failing_call = name;
    driver->successes = successes;
    driver->failure = failure;
    sluice_context *context = gpu->context();
    EXPECT_EQ(sluice_cuda_context_create(gpu->cuda, nullptr, &context), status) << name;
    EXPECT_EQ(context, nullptr);
    int code = 0;
    EXPECT_TRUE(std::string(sluice_driver_failure(&code)).starts_with(name));
    EXPECT_EQ(code, failure);
    EXPECT_EQ(driver->loaded_modules, modules);
  }
}

}  // namespace
}  // namespace sluice::testing
