// A given scale of any size, as a number or in the same memory as the data.
#include <bit>
#include <cfloat>
#include <cmath>

#include "testbed/codes.h"
#include "testbed/gpu.h"
#include "tests/backend_test.h"

namespace sluice::testing {
namespace {

class GivenScale : public BackendTest {
 protected:
  static constexpr int64_t kCount = 43;
  static constexpr uint32_t kUnwritten = 0x55;

  // Quantises silu(64) * up, which is 64 * up. The inputs are interleaved if `step` is 2.
  Bits codes(const ElementType &format, double up, float scale, bool is_in_memory, int64_t step) {
    Buffer inputs(type, 2 * step * 48);
    Buffer scales(kF32, 2);
    Buffer result(format, kCount);
    const View gates{&inputs, 1, kCount, 0, step, 0};
    const View ups{&inputs, 1, kCount, 0, step, step == 1 ? 48 : 1};
    for (int64_t i = 0; i < kCount; ++i) {
      inputs.set(gates.index(0, i), type.encode(64));
      inputs.set(ups.index(0, i), type.encode(i == 0 ? 0 : up));
      result.set(i, kUnwritten);
    }
    scales.set(1, std::bit_cast<uint32_t>(scale));
    const Operation op{.call = [&](const sluice_context *context, auto v) {
      const sluice_input g = sluice_as_input(v[0]);
      const sluice_input u = sluice_as_input(v[1]);
      return is_in_memory ? sluice_swiglu_quantize_indirect(context, g, u, nullptr,
                                                            sluice_as_input(v[2]), v[3])
                          : sluice_swiglu_quantize_static(context, g, u, nullptr, scale, v[3]);
    }};
    status = backend->run(op, {gates, ups, {&scales, 1, 1, 0, 0, 1}, View::row(result)});
    Bits bits;
    for (int64_t i = 0; i < kCount; ++i) bits.push_back(result.get(i));
    return bits;
  }

  sluice_status status = SLUICE_OK;
};

TEST_P(GivenScale, NeedNotHaveAReciprocal) {
  for (const float scale : {0x1p-149F, 0x1p-127F, 0.5F, 0x1p126F, FLT_MAX}) {
    const double up = type.decode(type.encode(std::min(3.0 * scale, 0x1p127) / 64));
    for (const ElementType &format : {kFp8, kI8}) {
      if (scale == FLT_MAX && format.dtype == SLUICE_I8) continue;  // too near a tie
      Bits expected(kCount, nearest_code(format, 64 * up / scale));
      expected[0] = 0;
      for (const int64_t step : {1, 2, 3}) {
        for (const bool is_in_memory : {false, true}) {
          EXPECT_EQ(codes(format, up, scale, is_in_memory, step), expected) << scale << " " << step;
          EXPECT_EQ(status, SLUICE_OK);
        }
      }
    }
  }
}

TEST_P(GivenScale, ABadOneInMemoryIsRefusedOnACpuAndIsNaNOnAGpu) {
  const bool on_gpu = is_gpu(std::get<0>(GetParam()));
  for (const float scale : {0.0F, -0.0F, -1.0F, INFINITY, NAN}) {
    for (const uint32_t code : codes(kFp8, 1, scale, true, 1))
      EXPECT_EQ(code & 0x7f, on_gpu ? 0x7f : kUnwritten) << scale;
    EXPECT_EQ(codes(kI8, 1, scale, true, 1), Bits(kCount, on_gpu ? 0 : kUnwritten)) << scale;
    EXPECT_EQ(status, on_gpu ? SLUICE_OK : SLUICE_ERROR_INVALID_SCALE);
  }
}

INSTANTIATE_TEST_SUITE_P(, GivenScale, every_type_on(backend_names()), backend_test_name);

TEST(GivenScaleRefusals, NameTheCause) {
  const std::array<float, 4> values{1, 1, 1, 1};
  std::array<float, 2> codes{1, 1};
  const sluice_input x = sluice_dense_input(values.data(), SLUICE_F32, 1, 4);
  const auto with_scale = [&](const float *data, sluice_dtype dtype, int64_t cols) {
    return sluice_swiglu_quantize_indirect(nullptr, x, x, nullptr,
                                           sluice_dense_input(data, dtype, 1, cols),
                                           sluice_dense_output(codes.data(), SLUICE_I8, 1, 4));
  };
  EXPECT_EQ(with_scale(values.data(), SLUICE_F32, 2), SLUICE_ERROR_SCALES_TENSOR);
  EXPECT_EQ(with_scale(values.data(), SLUICE_F16, 1), SLUICE_ERROR_SCALES_TENSOR);
  EXPECT_EQ(with_scale(nullptr, SLUICE_F32, 1), SLUICE_ERROR_NULL_POINTER);
  EXPECT_EQ(with_scale(codes.data(), SLUICE_F32, 1), SLUICE_ERROR_OVERLAP);
  EXPECT_EQ(codes[0], 1);
}

}  // namespace
}  // namespace sluice::testing
