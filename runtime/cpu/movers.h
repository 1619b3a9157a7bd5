// Loops that only move, compare or add up values, compiled for the registers of each target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/cpu/targets.h"

namespace sluice {

// Rows and columns of elements of `size` bytes.
struct Extent {
  int64_t rows, cols;
  int size;
  bool may_read_gaps = false;  // between the elements of a row
};

// How far `gather` may write beyond the end of its result.
inline constexpr int kGatherSlack = 2 * kCacheLine;

// The values that a reduction takes for this many.
constexpr int64_t padded(int64_t count) { return (count + kGroupStep - 1) & -int64_t{kGroupStep}; }

// None writes between a view's elements, or reads between its rows.
struct Movers {
  // For elements of up to 4 bytes, or of any size if both column strides are 1.
  void (*copy)(const Operand &to, const Operand &from, const Extent &extent);
  // The same, into consecutive elements of aligned scratch memory.
  void (*gather)(uint64_t to, const Operand &from, const Extent &extent);
  // Between rows of pairs and two runs of consecutive elements.
  using PairMover = void(const Operand &pairs, uint64_t first, uint64_t second,
                         const Extent &extent);
  PairMover *interleave, *separate;
  // The bits of the largest magnitude, where NaN is largest of all. `count` is a multiple of
  // kGroupStep.
  uint32_t (*largest_magnitude)(const float *values, int64_t count);
  // For a multiple of kGroupStep too. The order of the additions depends on `count` alone.
  float (*total)(const float *terms, int64_t count);
  // Replaces the first `rows` terms with the totals of as many consecutive rows. The order of the
  // additions depends on `cols` alone.
  void (*add_up_rows)(double *terms, int64_t rows, int64_t cols);
  // Replaces the first row with the columns' totals, in an order that depends on `rows` alone.
  void (*add_up_columns)(double *terms, int64_t rows, int64_t cols);
};

namespace movers {
extern const Movers avx512, avx2, portable;
}

inline const Movers &movers_for([[maybe_unused]] const CpuTargetInfo &target) {
#ifdef __x86_64__
  // Compared in line, since a tiny call would notice the C library.
  const auto is_named = [&](std::string_view name) {
    size_t same = 0;
    while (same < name.size() && target.name[same] == name[same]) ++same;
    return same == name.size() && target.name[same] == '\0';
  };
  if (is_named("avx512")) return movers::avx512;
  if (is_named("avx2")) return movers::avx2;
#endif
  return movers::portable;
}

}  // namespace sluice
