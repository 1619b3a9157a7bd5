#include "runtime/overlap.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace sluice::testing {
namespace {

bool overlap_when_apart(Footprint view, int64_t elements) {
  Footprint other = view;
  other.begin += std::abs(elements) * view.element_size;
  return share_bytes(view, other);
}

// Far too many rows to try one by one, and each runs through all the others.
TEST(Overlap, IsExactForHugeViewsWhoseRowsInterleave) {
  std::mt19937_64 random(1);
  const auto between = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int round = 0; round < 2000; ++round) {
    const int64_t row_stride = between(int64_t{1} << 31, int64_t{1} << 32);
    const int64_t col_stride = between(int64_t{1} << 31, int64_t{1} << 32);
    // Small enough that no distance below can be made in two ways.
    const int64_t extent = (int64_t{1} << 29) / std::gcd(row_stride, col_stride);
    const Footprint view{0, 0, extent, extent, row_stride, col_stride, 2};
    const auto overlaps_at = [&](int64_t rows, int64_t cols) {
      return overlap_when_apart(view, rows * row_stride + cols * col_stride);
    };
    const int64_t last = extent - 1;
    const int64_t inside = between(-last, last);
    SCOPED_TRACE(round);
    ASSERT_TRUE(overlaps_at(between(-last, last), inside));
    ASSERT_TRUE(overlaps_at(last, inside) && overlaps_at(inside, last));
    ASSERT_FALSE(overlaps_at(extent, inside) || overlaps_at(inside, extent));
  }
}

TEST(Overlap, IsExactAtTheLargestExtent) {
  const Footprint even_bytes{0, 0, 1, INT64_MAX / 2, 0, 2, 1};
  EXPECT_TRUE(overlap_when_apart(even_bytes, INT64_MAX - 3));
  EXPECT_FALSE(overlap_when_apart(even_bytes, INT64_MAX - 4));
  const Footprint two_rows{0, 0, 2, INT64_MAX / 4 - 2, 1, 4, 1};
  EXPECT_TRUE(overlap_when_apart(two_rows, INT64_MAX - 16));
  EXPECT_FALSE(overlap_when_apart(two_rows, INT64_MAX - 17));
}

}  // namespace
}  // namespace sluice::testing
