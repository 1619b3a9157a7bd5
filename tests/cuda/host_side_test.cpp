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

  static constexpr uintptr_t kAddress = uintptr_t{1} << 40;
  StandIn *driver = nullptr;
  CudaGpu *gpu = nullptr;
};

TEST_F(CudaHostSide, ACallOnlyLaunches) {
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
        std::tuple{"cuModuleLoadData", 2, 218, SLUICE_ERROR_KERNEL_BUILD},
        std::tuple{"cuModuleLoadData", 1, 2, SLUICE_ERROR_OUT_OF_MEMORY},
        std::tuple{"cuModuleGetFunction", 7, 500, SLUICE_ERROR_KERNEL_BUILD}}) {
    driver->failing_call = name;
    driver->successes = successes;
    driver->failure = failure;
    sluice_context *context = gpu->context();
    EXPECT_EQ(sluice_cuda_context_create(gpu->cuda, nullptr, &context), status) << name;
    EXPECT_EQ(context, nullptr);
    EXPECT_EQ(driver->loaded_modules, modules);
  }
}

}  // namespace
}  // namespace sluice::testing
