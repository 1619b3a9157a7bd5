// The movers, for registers of any width. Each file beside this one compiles them with its own
// instructions, so every function is a template of the width: no two files may share a symbol.
#pragma once

#include <cstring>

#include "runtime/cpu/movers.h"

namespace sluice::movers {

template <typename Lane, int Bytes>
using Vector [[gnu::vector_size(Bytes)]] = Lane;

template <int Width>
uint32_t largest_magnitude(const float *values, int64_t count) {
  constexpr int kLanes = Width / sizeof(float);
  Vector<int32_t, Width> largest[kSmallestGroup / kLanes] = {};
  for (int64_t first = 0; first < count; first += kSmallestGroup) {
#pragma GCC unroll 8
    for (int i = 0; i < kSmallestGroup / kLanes; ++i) {
      Vector<int32_t, Width> bits;
      std::memcpy(&bits, values + first + int64_t{i} * kLanes, Width);
      bits &= INT32_MAX;
      largest[i] = bits > largest[i] ? bits : largest[i];
    }
  }
  int32_t result = 0;
  for (const auto &bits : largest) {
    for (int lane = 0; lane < kLanes; ++lane) result = bits[lane] > result ? bits[lane] : result;
  }
  return result;
}

template <int Width>
constexpr Movers kMovers{largest_magnitude<Width>};

}  // namespace sluice::movers
