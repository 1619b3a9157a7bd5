// The error bounds, over the whole range.
#include "tests/accuracy_test.h"

#include <cfloat>
#include <cmath>

namespace sluice::testing {
namespace {

TEST_P(Accuracy, OverTheWholeRange) {
  for (const Operation &op : operations()) expect_within_bound(op, whole_range(1 << 20));
}

TEST_P(Accuracy, WhereActivationsLie) {
  for (const Operation &op : operations()) {
    expect_within_bound(op, random_values(type, 1 << 19, 0, random), 0);
    expect_within_bound(op, across_the_curve(1, 1 << 18));
  }
}

TEST_P(Accuracy, OnEveryCombinationOfSpecialValues) {
  for (const Operation &op : operations()) expect_within_bound_on_special_values(op);
}

TEST_P(Accuracy, ANanDoesNotHideAnOutlierFromTheRangeTest) {
  constexpr size_t kTile = 256;
  const uint32_t signalling = type.encode(INFINITY) + 1;
  const uint32_t quiet = type.encode(-0.0) - 1;
  Bits values;
  for (const uint32_t nan : {signalling, quiet, signalling | ~quiet, quiet | ~quiet}) {
    for (size_t distance = 1; distance < kTile; distance *= 2) {
      for (const size_t outlier : {size_t{0}, distance}) {
        values.resize(values.size() + kTile, type.encode(1));
        const std::span tile = std::span(values).last(kTile);
        tile[outlier] = type.encode(-1000);
        tile[distance - outlier] = type.size == 4 ? nan : nan & 0xffff;
      }
    }
  }
  for (const Operation &op : operations()) expect_within_bound(op, values, 0);
}

TEST_P(Accuracy, ForEveryKindOfBeta) {
  for (const float beta : {0.0F, -0.0F, 0x1p-10F, 0.1F, -0.25F, 1.0F, -3.3F, 10.0F, 0x1p10F,
                           -0x1p10F, 1e-12F, 1e15F, 1e30F, -1e38F}) {
    SCOPED_TRACE(beta);
    for (const Operation &op : {swish(beta), swish_backward(beta), swish_second_derivative(beta)}) {
      expect_within_bound(op, whole_range(1 << 16));
      if (beta != 0) expect_within_bound(op, across_the_curve(beta, 1 << 16));
    }
  }
}

TEST_P(Accuracy, ExtremeBetasGiveTheLimits) {
  const auto swish_of = [&](double x, float beta) {
    return backend->evaluate(swish(beta), type, {{type.encode(x)}})[0][0];
  };
  for (const double sign : {1.0, -1.0}) {
    for (const float magnitude : {FLT_TRUE_MIN, FLT_MIN, 1e-30F, 1e30F, FLT_MAX}) {
      const auto beta = static_cast<float>(sign * magnitude);
      SCOPED_TRACE(beta);
      EXPECT_EQ(swish_of(sign * INFINITY, beta), type.encode(sign * INFINITY));
      EXPECT_EQ(swish_of(-sign * INFINITY, beta), type.encode(-sign * 0.0));
      EXPECT_EQ(swish_of(0, beta), type.encode(0));
      EXPECT_EQ(swish_of(sign * 3, beta), type.encode(sign * (magnitude < 1 ? 1.5 : 3)));
      EXPECT_EQ(swish_of(-sign * 3, beta), type.encode(-sign * (magnitude < 1 ? 1.5 : 0)));
    }
  }
}

TEST_P(Accuracy, ForEveryKindOfGating) {
  for (const sluice_gating &gating :
       {sluice_gating_default(), sluice_gating_deepseek_v4(), sluice_gating{-0.5F, 3, 2, -1.25F},
        sluice_gating{0, INFINITY, 1e30F, 0.1F}, sluice_gating{1, -95, INFINITY, 0},
        sluice_gating{0x1p-10F, INFINITY, INFINITY, 0}, sluice_gating{1, INFINITY, 1, 1e30F},
        sluice_gating{1, -INFINITY, 1, 0}}) {
    SCOPED_TRACE(::testing::Message() << gating.beta << " " << gating.gate_max << " "
                                      << gating.up_limit << " " << gating.up_offset);
    for (const Operation &op :
         {swiglu("gated", gating), swiglu_backward("gated backward", gating)}) {
      expect_within_bound(op, whole_range(1 << 16));
      expect_within_bound(op, random_values(type, 1 << 16, 0, random));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Accuracy, every_type_on(backend_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
