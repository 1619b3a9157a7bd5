// Streams, graphs, devices and threads: these run on a GPU, or else on the stand-in.
#include <thread>

#include "testbed/cuda_gpu.h"
#include "tests/backend_test.h"

namespace sluice::testing {
namespace {

constexpr int64_t kCount = 3001;
constexpr size_t kBytes = kCount * sizeof(float);

class Cuda : public ::testing::Test {
 protected:
  void SetUp() override { open_or_skip("cuda", backend); }

  static Gpu::Memory filled(Gpu &gpu, float value) {
    Gpu::Memory memory = gpu.allocate(kBytes);
    gpu.upload(memory.get(), std::vector<float>(kCount, value).data(), kBytes);
    return memory;
  }

  // Swish with beta 0, in place.
  static sluice_status halve(const sluice_context *context, const Gpu::Memory &memory) {
    const sluice_output view = sluice_dense_output(memory.get(), SLUICE_F32, 1, kCount);
    return sluice_swish(context, sluice_as_input(view), 0, view);
  }

  static void expect_all(CudaGpu &gpu, const Gpu::Memory &memory, float value) {
    std::vector<float> found(kCount);
    gpu.make_current();
    gpu.download(found.data(), memory.get(), kBytes);
    EXPECT_EQ(found, std::vector<float>(kCount, value));
  }

  // An instance of the graph of one call.
  static void *captured(CudaGpu &gpu, const std::function<sluice_status()> &call) {
    void *graph = nullptr;
    void *instance = nullptr;
    cu("cuStreamBeginCapture_v2", gpu.stream, 0);
    EXPECT_EQ(call(), SLUICE_OK);
    cu("cuStreamEndCapture", gpu.stream, &graph);
    cu("cuGraphInstantiateWithFlags", &instance, graph, 0ULL);
    return instance;
  }

  std::unique_ptr<Backend> backend;
};

TEST_F(Cuda, CallsCanBeCapturedInAGraph) {
  CudaGpu &gpu = CudaGpu::first();
  const Gpu::Memory x = filled(gpu, 64);
  const Context context = gpu.create_lazy_context();  // so its first call compiles the op
  void *graph = nullptr;
  void *instance = nullptr;
  cu("cuStreamBeginCapture_v2", gpu.stream, /*the strictest mode*/ 0);
  EXPECT_EQ(halve(context.get(), x), SLUICE_OK);
  EXPECT_EQ(halve(context.get(), x), SLUICE_OK);
  int mode = 0;
  cu("cuThreadExchangeStreamCaptureMode", &mode);
  EXPECT_EQ(mode, 0) << "the thread was left in another mode";
  cu("cuStreamEndCapture", gpu.stream, &graph);
  expect_all(gpu, x, 64);
  cu("cuGraphInstantiateWithFlags", &instance, graph, 0ULL);
  for (const float expected : {16.0F, 4.0F}) {
    cu("cuGraphLaunch", instance, gpu.stream);
    expect_all(gpu, x, expected);
  }
}

TEST_F(Cuda, AGraphFollowsAScaleInMemory) {
  CudaGpu &gpu = CudaGpu::first();
  const Gpu::Memory x = filled(gpu, 64);
  const Gpu::Memory scale = filled(gpu, 1);
  const Gpu::Memory codes = gpu.allocate(1);
  const sluice_input view = sluice_dense_input(x.get(), SLUICE_F32, 1, 1);
  void *instance = captured(gpu, [&] {
    return sluice_swiglu_quantize_indirect(gpu.context(), view, view, nullptr,
                                           sluice_dense_input(scale.get(), SLUICE_F32, 1, 1),
                                           sluice_dense_output(codes.get(), SLUICE_I8, 1, 1));
  });
  for (const float value : {64.0F, 512.0F}) {
    gpu.upload(scale.get(), &value, sizeof value);
    cu("cuGraphLaunch", instance, gpu.stream);
    int8_t code = 0;
    gpu.download(&code, codes.get(), 1);
    EXPECT_EQ(code, 64 * 64 / value);
  }
}

TEST_F(Cuda, AGraphFollowsCountsInMemory) {
  CudaGpu &gpu = CudaGpu::first();
  const Gpu::Memory x = filled(gpu, 64);
  const Gpu::Memory y = filled(gpu, 0);
  const Gpu::Memory counts = filled(gpu, 0);
  const sluice_input view = sluice_dense_input(x.get(), SLUICE_F32, kCount, 1);
  const sluice_swiglu_options options{.counts = sluice_dense_input(counts.get(), SLUICE_I32, 1, 1)};
  void *instance = captured(gpu, [&] {
    return sluice_fused_swiglu(gpu.context(), view, view, &options,
                               sluice_dense_output(y.get(), SLUICE_F32, kCount, 1));
  });
  for (const int32_t count : {5, 1000}) {
    gpu.upload(counts.get(), &count, sizeof count);
    cu("cuGraphLaunch", instance, gpu.stream);
    std::vector<float> found(kCount);
    gpu.download(found.data(), y.get(), kBytes);
    EXPECT_EQ(std::ranges::count(found, 64 * 64), count);
  }
}

TEST_F(Cuda, ThreadsMayRaceToTheFirstCall) {
  CudaGpu &gpu = CudaGpu::first();
  const Context context = gpu.create_lazy_context();
  const std::array tensors{filled(gpu, 2), filled(gpu, 2), filled(gpu, 2)};
  std::vector<std::jthread> threads;
  threads.reserve(tensors.size());
  for (const Gpu::Memory &x : tensors)
    threads.emplace_back([&] { EXPECT_EQ(halve(context.get(), x), SLUICE_OK); });
  threads.clear();
  for (const Gpu::Memory &x : tensors) expect_all(gpu, x, 1);
}

TEST_F(Cuda, AThreadNeedsNoCurrentContextAndGainsNone) {
  CudaGpu &gpu = CudaGpu::first();
  const Gpu::Memory x = filled(gpu, 2);
  std::thread([&] {
    EXPECT_EQ(halve(gpu.context(), x), SLUICE_OK);
    void *current = &gpu;
    cu("cuCtxGetCurrent", &current);
    EXPECT_EQ(current, nullptr);
    sluice_context *created = nullptr;
    EXPECT_EQ(sluice_cuda_context_create(nullptr, nullptr, &created), SLUICE_ERROR_NO_CUDA_CONTEXT);
  }).join();
  expect_all(gpu, x, 1);
}

TEST_F(Cuda, TwoDevicesFromOneThread) {
  if (CudaGpu::count() < 2) GTEST_SKIP() << "this machine has one GPU";
  CudaGpu &first = CudaGpu::first();
  CudaGpu second(1);
  const Gpu::Memory a = filled(first, 2);
  const Gpu::Memory b = filled(second, 6);
  EXPECT_EQ(halve(first.context(), a), SLUICE_OK);
  EXPECT_EQ(halve(second.context(), b), SLUICE_OK);
  expect_all(second, b, 3);
  expect_all(first, a, 1);
}

TEST_F(Cuda, AMisalignedPointerIsRefusedRatherThanFaulting) {
  CudaGpu &gpu = CudaGpu::first();
  const Gpu::Memory x = filled(gpu, 2);
  const sluice_output view =
      sluice_dense_output(static_cast<char *>(x.get()) + 2, SLUICE_F32, 1, 8);
  EXPECT_EQ(sluice_silu(gpu.context(), sluice_as_input(view), view), SLUICE_ERROR_MISALIGNED);
}

TEST_F(Cuda, SettingsBelongToOneKindOfContext) {
  EXPECT_STREQ(target(backend->context()), "cuda");
  EXPECT_EQ(sluice_context_set_target(backend->context(), "avx2"), SLUICE_ERROR_WRONG_BACKEND);
  EXPECT_EQ(sluice_cuda_context_set_stream(Context().get(), nullptr), SLUICE_ERROR_WRONG_BACKEND);
}

}  // namespace
}  // namespace sluice::testing
