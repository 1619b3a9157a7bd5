#pragma once

#include "runtime/cpu/movers/vector.h"
#include "runtime/kernel.h"

namespace sluice::movers {

template <int Width>
static uint32_t largest_magnitude(const float *values, int64_t count) {
  using V = Vector<int32_t, Width>;
  constexpr int kLanes = Width / sizeof(float);
  V largest[kGroupStep / kLanes] = {};
  for (int64_t first = 0; first < count; first += kGroupStep) {
    unrolled<kGroupStep / kLanes>([&](auto i) {
      const V bits = load<V>(values + first + i * kLanes) & INT32_MAX;
      largest[i] = bits > largest[i] ? bits : largest[i];
    });
  }
  int32_t result = 0;
  for (const V &bits : largest) {
    for (int lane = 0; lane < kLanes; ++lane) result = bits[lane] > result ? bits[lane] : result;
  }
  return result;
}

// Adds the later half of some terms to the earlier, until one is left.
template <int Count>
[[gnu::always_inline]] static inline float folded(const float *terms) {
  if constexpr (Count == 1) {
    return *terms;
  } else {
    Vector<float, Count / 2 * sizeof(float)> halves[2];
    std::memcpy(halves, terms, sizeof halves);
    halves[0] += halves[1];
    return folded<Count / 2>(reinterpret_cast<const float *>(halves));
  }
}

// Every target keeps the same kGroupStep chains of additions.
template <int Width>
static float total(const float *terms, int64_t count) {
  using V = Vector<float, Width>;
  constexpr int kLanes = Width / sizeof(float);
  V sums[kGroupStep / kLanes] = {};
  for (int64_t first = 0; first < count; first += kGroupStep)
    unrolled<kGroupStep / kLanes>([&](auto i) { sums[i] += load<V>(terms + first + i * kLanes); });
  return folded<kGroupStep>(reinterpret_cast<const float *>(sums));
}

// Every target keeps the same eight chains of additions, so that all round alike.
template <int Width>
static void add_up_rows(double *terms, int64_t rows, int64_t cols) {
  using V = Vector<double, Width>;
  constexpr int kChains = 8;
  constexpr int kLanes = Width / sizeof(double);
  double *totals = terms;
  for (int64_t row = 0; row < rows; ++row, terms += cols) {
    double total = 0;
    int64_t col = 0;
    if (cols >= kChains) {
      V chains[kChains / kLanes] = {};
      for (; col + kChains <= cols; col += kChains)
        unrolled<kChains / kLanes>([&](auto i) { chains[i] += load<V>(terms + col + i * kLanes); });
      const auto pair = [&](int i) {
        return chains[i / kLanes][i % kLanes] + chains[(i + 4) / kLanes][(i + 4) % kLanes];
      };
      total = (pair(0) + pair(2)) + (pair(1) + pair(3));
    }
    for (; col < cols; ++col) total += terms[col];
    totals[row] = total;
  }
}

// Adds the later half of the rows to the earlier, until one is left.
template <int Width>
static void add_up_columns(double *terms, int64_t rows, int64_t cols) {
  using V = Vector<double, Width>;
  constexpr int kLanes = Width / sizeof(double);
  for (; rows > 1; rows -= rows / 2) {
    const int64_t count = rows / 2 * cols;
    const double *later = terms + rows * cols - count;
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes)
      store(terms + i, load<V>(terms + i) + load<V>(later + i));
    for (; i < count; ++i) terms[i] += later[i];
  }
}

}  // namespace sluice::movers
