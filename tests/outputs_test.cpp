// A call that succeeds writes every element of every output.
#include <bit>

#include "testbed/codes.h"
#include "tests/every_call.h"

namespace sluice::testing {
namespace {

using Outputs = BackendTest;

TEST_P(Outputs, DoNotDependOnWhatTheyHeld) {
  for (const CallLayout &layout :
       {CallLayout{0, 0}, CallLayout{3, 0}, CallLayout{1, 0}, CallLayout{0, 5}, CallLayout{1, 1},
        CallLayout{3, 1}, CallLayout{6, 37, 40}, CallLayout{9, 33, 1, 9}, CallLayout{1, 3300}}) {
    for_every_call(*backend, type, layout, random, [](AnyCall &call) {
      const auto results_over = [&](uint8_t byte) {
        call.fill_outputs(byte);
        EXPECT_EQ(call.run(), SLUICE_OK) << call;
        return call.results();
      };
      EXPECT_TRUE(results_over(0x55) == results_over(0xaa)) << call;
    });
  }
}

TEST_P(Outputs, ARowWithoutColumnsHasTheScaleOfZeros) {
  for (const ElementType &format : {kFp8, kI8}) {
    for (const int power_of_two : {0, 1}) {
      const Operation op{.call = [&](const sluice_context *context, auto v) {
        const sluice_input empty = sluice_dense_input(nullptr, type.dtype, 3, 0);
        return sluice_swiglu_quantize_dynamic(
            context, empty, empty, nullptr, {SLUICE_WHOLE_ROW, power_of_two},
            sluice_dense_output(nullptr, format.dtype, 3, 0), v[0]);
      }};
      Buffer scales(kF32, 7);
      ASSERT_EQ(backend->run(op, {{&scales, 3, 1, 2, 1, 1}}), SLUICE_OK);
      const auto expected = std::bit_cast<uint32_t>(dynamic_scale(format, 0, power_of_two != 0));
      for (int64_t i = 0; i < scales.count; ++i) EXPECT_EQ(scales.get(i), i % 2 * expected) << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Outputs, every_type_on(backend_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
