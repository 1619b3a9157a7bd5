// The sweep's rule for which results rule a peer out.
#include "bench/wrong_result.h"

#include <gtest/gtest.h>

namespace sluice::testing {
namespace {

using bench::is_wrong;

TEST(WrongResult, IsNotOneThatIsOnlyInaccurate) {
  EXPECT_FALSE(is_wrong(kF32, 0, {-4e-8}));  // the tail is cut off, and its sign lost
  EXPECT_FALSE(is_wrong(kF32, 101, {100}));
  EXPECT_FALSE(is_wrong(kBF16, -0.5, {-0.45}));
  EXPECT_FALSE(is_wrong(kBF16, 0.5, {.value = 0, .magnitude = 30}));  // terms that cancel
  EXPECT_FALSE(is_wrong(kF16, INFINITY, {1e6}));
  EXPECT_FALSE(is_wrong(kF32, NAN, {NAN}));
}

TEST(WrongResult, IsOneThatIsUnwrittenOrFarOff) {
  EXPECT_TRUE(is_wrong(kF32, NAN, {1e-9}));
  EXPECT_TRUE(is_wrong(kF32, INFINITY, {3}));
  EXPECT_TRUE(is_wrong(kF32, 3, {INFINITY}));
  EXPECT_TRUE(is_wrong(kF32, 0, {-0.27}));
  EXPECT_TRUE(is_wrong(kBF16, 112, {100}));
}

}  // namespace
}  // namespace sluice::testing
