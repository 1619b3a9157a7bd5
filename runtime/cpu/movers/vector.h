// The compiler's own vectors, which become the instructions of whichever file includes this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>

// Every function of the movers has internal linkage. Otherwise the linker could take one target's
// copy for another's.
namespace sluice::movers {

template <typename Lane, int Bytes>
using Vector [[gnu::vector_size(Bytes)]] = Lane;

// Most instructions shuffle within blocks of this many bytes, and every target has one.
inline constexpr int kBlockBytes = 16;

// Rows of memory, with strides in bytes.
struct Rows {
  std::byte *data;
  int64_t row_stride, col_stride;
};

template <typename Value>
[[gnu::always_inline]] static inline Value load(const void *from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename Value>
[[gnu::always_inline]] static inline void store(void *to, const Value &value) {
  std::memcpy(to, &value, sizeof value);
}

// Lane `i` of the result is lane `Source(i)` of `a` followed by `b`.
template <auto Source, typename V>
[[gnu::always_inline]] static inline V shuffle(const V &a, const V &b) {
  return [&]<int... Lanes>(std::integer_sequence<int, Lanes...>) __attribute__((always_inline)) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, Source(Lanes)...);
#else
    return __builtin_shuffle(a, b, V{Source(Lanes)...});
#endif
  }(std::make_integer_sequence<int, sizeof a / sizeof a[0]>());
}

// A shuffle that takes lanes from each register in turn, within one half of every `Span` lanes.
template <int Lanes, int Span, int Half>
static constexpr int zip(int lane) {
  return lane / Span * Span + Half * Span / 2 + lane % Span / 2 + lane % 2 * Lanes;
}

// Calls `visit(constant)` for each index below Count.
template <int Count>
[[gnu::always_inline]] static inline void unrolled(auto visit) {
  [&]<int... Index>(std::integer_sequence<int, Index...>) __attribute__((always_inline)) {
    (visit(std::integral_constant<int, Index>()), ...);
  }(std::make_integer_sequence<int, Count>());
}

// Calls `visit(first)` for pieces of `step` that cover `count`, which is at least that. The last
// piece moves back to fit, so a copy needs neither masks nor a scalar loop.
[[gnu::always_inline]] static inline void in_pieces(int64_t count, int64_t step, auto visit) {
  for (int64_t first = 0; first < count - step; first += step) visit(first);
  visit(count - step);
}

}  // namespace sluice::movers
