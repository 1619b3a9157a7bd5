// A program may trap floating-point exceptions, so a call must not raise one for nothing.
#include <cfenv>
#include <cfloat>

#include "tests/every_call.h"

namespace sluice::testing {
namespace {

constexpr int kTrapped = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW;

class Flags : public BackendTest {
 protected:
  // Rows that are all ordinary, all saturated and mixed, each ending in part of a tile.
  void expect_none(const Operation &op) {
    for (const std::vector<double> &gates :
         {std::vector{1.0, -2.0, 0.0}, {-1e4, 1e4}, {1.0, -95.0, 95.0, -200.0, 200.0, 0.0, 3e3}}) {
      std::deque<Buffer> buffers;
      std::vector<View> views;
      for (int k = 0; k < op.operands(); ++k) {
        views.push_back(View::row(buffers.emplace_back(type, 555)));
        for (int64_t i = 0; i < buffers[k].count; ++i)
          buffers[k].set(i, type.encode(k == 0 ? gates[i % gates.size()] : 0.25));
      }
      std::feclearexcept(FE_ALL_EXCEPT);
      ASSERT_EQ(backend->run(op, views), SLUICE_OK);
      EXPECT_EQ(std::fetestexcept(kTrapped), 0) << op.name << " beside " << gates[1];
    }
  }
};

TEST_P(Flags, NoneIsRaisedForAnyBeta) {
  for (const float beta : {0.0F, -0.0F, FLT_TRUE_MIN, 1e-37F, 1e-4F, 1.0F, -3.0F, 1e3F}) {
    SCOPED_TRACE(beta);
    const sluice_gating gating{beta, INFINITY, INFINITY, 1};
    for (const Operation &op : {swish(beta), swish_backward(beta), swish_second_derivative(beta),
                                swiglu("gated", gating), swiglu_backward("gated backward", gating)})
      expect_none(op);
  }
}

TEST_P(Flags, NoneIsRaisedByAnyOp) {
  for (const Operation &op : operations()) expect_none(op);
  for_every_call(*backend, type, {6, 45}, random, [](AnyCall &call) {
    std::feclearexcept(FE_ALL_EXCEPT);
    ASSERT_EQ(call.run(), SLUICE_OK);
    EXPECT_EQ(std::fetestexcept(kTrapped), 0) << call;
  });
}

INSTANTIATE_TEST_SUITE_P(, Flags, every_type_on(cpu_target_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
