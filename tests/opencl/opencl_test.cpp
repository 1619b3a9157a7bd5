// What is particular to OpenCL: buffers in place of pointers, and the objects a context holds.
#include <sluice/opencl.h>

#include "testbed/opencl_gpu.h"
#include "tests/backend_test.h"

namespace sluice::testing {
namespace {

class OpenCl : public ::testing::Test {
 protected:
  void SetUp() override { open_or_skip("opencl", backend); }

  static OpenClGpu &gpu() { return OpenClGpu::first(); }

  static sluice_status run(const Gpu::Memory &x, const Gpu::Memory &y, int64_t count,
                           int64_t y_offset = 0) {
    return sluice_swish(gpu().context(), sluice_dense_input(x.get(), SLUICE_F32, 1, count), 0,
                        {y.get(), SLUICE_F32, 1, count, count, 1, y_offset});
  }

  static Gpu::Memory part_of(const Gpu::Memory &whole, size_t origin, size_t size) {
    const cl_buffer_region region{origin, size};
    return OpenClGpu::own(CL(clCreateSubBuffer)(static_cast<cl_mem>(whole.get()), 0,
                                                CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
  }

  std::unique_ptr<Backend> backend;
};

TEST_F(OpenCl, ViewsMustFitTheirBuffers) {
  const Gpu::Memory x = gpu().allocate(400);
  const Gpu::Memory y = gpu().allocate(800);
  EXPECT_EQ(run(x, y, 100, 100), SLUICE_OK);
  EXPECT_EQ(run(x, y, 101), SLUICE_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(run(x, y, 100, 101), SLUICE_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(run(x, y, 100, int64_t{1} << 55), SLUICE_ERROR_OUT_OF_BOUNDS);
}

TEST_F(OpenCl, SubBuffersAreSeenAsPartsOfTheirParent) {
  constexpr size_t kHalf = 4096;
  constexpr int64_t kCount = kHalf / sizeof(float);
  std::vector<float> values(2 * kCount, 6);
  const Gpu::Memory whole = gpu().allocate(2 * kHalf);
  const Gpu::Memory upper = part_of(whole, kHalf, kHalf);
  gpu().upload(whole.get(), values.data(), 2 * kHalf);
  EXPECT_EQ(run(upper, whole, kCount, 1), SLUICE_ERROR_OVERLAP);
  EXPECT_EQ(run(part_of(whole, 0, kHalf), whole, kCount + 1), SLUICE_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(run(part_of(whole, 0, kHalf), upper, kCount), SLUICE_OK);
  gpu().download(values.data(), whole.get(), 2 * kHalf);
  EXPECT_EQ(std::count(values.begin(), values.begin() + kCount, 6.0F), kCount);
  EXPECT_EQ(std::count(values.begin() + kCount, values.end(), 3.0F), kCount);
}

TEST_F(OpenCl, HostMemoryNeedOnlyBeAlignedToItsElements) {
  constexpr size_t kCount = 64;
  alignas(64) std::array<float, kCount + 1> host{};
  const auto from_byte = [&](size_t first) {
    return OpenClGpu::own(
        CL(clCreateBuffer)(gpu().opencl, CL_MEM_USE_HOST_PTR, kCount * sizeof(float),
                           reinterpret_cast<char *>(host.data()) + first, nullptr));
  };
  host.fill(6);
  EXPECT_EQ(run(from_byte(2), gpu().allocate(sizeof host), kCount), SLUICE_ERROR_MISALIGNED);
  const Gpu::Memory x = from_byte(4);
  EXPECT_EQ(run(x, x, kCount), SLUICE_OK);
  std::vector<float> halved(kCount);
  gpu().download(halved.data(), x.get(), kCount * sizeof(float));
  EXPECT_EQ(halved, std::vector<float>(kCount, 3));
}

// PoCL can be given a flag that puts a syntax error in every program.
TEST_F(OpenCl, AFailedBuildHasALog) {
  if (std::getenv("SLUICE_TEST_BROKEN_BUILDS") == nullptr)
    GTEST_SKIP() << "builds do not fail here";
  const Gpu::Memory x = gpu().allocate(64);
  EXPECT_EQ(run(x, x, 16), SLUICE_ERROR_KERNEL_BUILD);
  int code = 0;
  EXPECT_NE(std::string(sluice_driver_failure(&code)).find("expected"), std::string::npos);
  EXPECT_EQ(code, CL_BUILD_PROGRAM_FAILURE);
}

TEST_F(OpenCl, BuffersMustAllowTheAccess) {
  const Gpu::Memory readable = gpu().allocate(64, CL_MEM_READ_ONLY);
  const Gpu::Memory writable = gpu().allocate(64, CL_MEM_WRITE_ONLY);
  EXPECT_EQ(run(readable, writable, 16), SLUICE_OK);
  EXPECT_EQ(run(readable, readable, 16), SLUICE_ERROR_INVALID_BUFFER);
  EXPECT_EQ(run(writable, writable, 16), SLUICE_ERROR_INVALID_BUFFER);
}

TEST_F(OpenCl, ObjectsOfAnotherContextAreRefused) {
  cl_context other = CL(clCreateContext)(nullptr, 1, &gpu().device, nullptr, nullptr, nullptr);
  Gpu::Memory foreign = OpenClGpu::own(CL(clCreateBuffer)(other, 0, 64, nullptr, nullptr));
  EXPECT_EQ(run(foreign, foreign, 16), SLUICE_ERROR_INVALID_BUFFER);
  sluice_context *context = nullptr;
  EXPECT_EQ(sluice_opencl_context_create(other, gpu().queue, &context), SLUICE_ERROR_INVALID_QUEUE);
  EXPECT_EQ(sluice_opencl_context_create(other, nullptr, &context), SLUICE_ERROR_NULL_POINTER);
  foreign.reset();
  CL(clReleaseContext)(other);
}

TEST_F(OpenCl, AnOutOfOrderQueueIsRefused) {
  cl_command_queue queue = CL(clCreateCommandQueue)(
      gpu().opencl, gpu().device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
  if (queue == nullptr) GTEST_SKIP() << "the device has no out-of-order queues";
  sluice_context *context = nullptr;
  EXPECT_EQ(sluice_opencl_context_create(gpu().opencl, queue, &context),
            SLUICE_ERROR_INVALID_QUEUE);
  CL(clReleaseCommandQueue)(queue);
}

TEST_F(OpenCl, EverythingIsReleasedWithTheContext) {
  cl_context opencl = CL(clCreateContext)(nullptr, 1, &gpu().device, nullptr, nullptr, nullptr);
  const auto references = [&] {
    cl_uint count = 0;
    CL(clGetContextInfo)(opencl, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, nullptr);
    return count;
  };
  const cl_uint before = references();
  cl_command_queue queue = CL(clCreateCommandQueue)(opencl, gpu().device, 0, nullptr);
  sluice_context *context = nullptr;
  ASSERT_EQ(sluice_opencl_context_create(opencl, queue, &context), SLUICE_OK);
  EXPECT_EQ(sluice_context_prepare(context), SLUICE_OK);
  CL(clReleaseCommandQueue)(queue);
  sluice_context_destroy(context);
  EXPECT_EQ(references(), before);
  CL(clReleaseContext)(opencl);
}

}  // namespace
}  // namespace sluice::testing
