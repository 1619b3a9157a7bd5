// Movers that go along rows.
#pragma once

#include "runtime/cpu/movers/vector.h"

namespace sluice::movers {

// Inlined, because a tiny call would spend longer passing the rows than copying them.
template <int Width>
[[gnu::always_inline]] static inline void copy_rows(Rows to, Rows from, int64_t rows,
                                                    int64_t bytes) {
  if constexpr (Width > 1) {
    if (bytes < Width) return copy_rows<Width / 2>(to, from, rows, bytes);
  }
  const auto move = [&](int64_t at) { std::memcpy(to.data + at, from.data + at, Width); };
  const auto each_row = [&](auto copy_row) __attribute__((always_inline)) {
#pragma GCC unroll 2
    for (; rows > 0; --rows, to.data += to.row_stride, from.data += from.row_stride) copy_row();
  };
  if (bytes == Width) return each_row([&] { move(0); });
  if (bytes <= int64_t{2} * Width) return each_row([&] { move(0), move(bytes - Width); });
  if constexpr (Width >= kBlockBytes) each_row([&] { in_pieces(bytes, Width, move); });
}

template <typename T>
static void copy_elements(Rows to, Rows from, int64_t rows, int64_t cols) {
  for (; rows > 0; --rows, to.data += to.row_stride, from.data += from.row_stride) {
#pragma GCC unroll 4
    for (int64_t col = 0; col < cols; ++col)
      store(to.data + col * to.col_stride, load<T>(from.data + col * from.col_stride));
  }
}

// Adds every Step-th lane of register `Next` to those already picked from the registers before it.
template <int Lanes, int Step, int Next>
static constexpr int pick_from(int lane) {
  if (lane * Step / Lanes == Next) return Lanes + lane * Step % Lanes;
  return Next == 1 ? lane * Step % Lanes : lane;
}

// Copies rows of stride Step, and of more elements than a register holds, into dense ones.
template <typename T, int Width, int Step>
static void copy_every_nth(Rows to, Rows from, int64_t rows, int64_t cols) {
  using V = Vector<T, Width>;
  constexpr int kLanes = Width / sizeof(T);
  for (; rows > 0; --rows, to.data += to.row_stride, from.data += from.row_stride) {
    // The loads end with a gap, so they cannot take the row's last element.
    in_pieces(cols - 1, kLanes, [&](int64_t col) {
      const std::byte *source = from.data + col * Step * sizeof(T);
      V picked = load<V>(source);
      unrolled<Step - 1>([&](auto index) {
        constexpr int kNext = index + 1;
        picked =
            shuffle<pick_from<kLanes, Step, kNext>>(picked, load<V>(source + kNext * sizeof(V)));
      });
      store(to.data + col * sizeof(T), picked);
    });
    store(to.data + (cols - 1) * sizeof(T), load<T>(from.data + (cols - 1) * Step * sizeof(T)));
  }
}

template <int Half>
static constexpr int unzip(int lane) {
  return 2 * lane + Half;
}

template <typename T, int Width, bool Interleaves>
static void move_pairs(Rows pairs, std::byte *first, std::byte *second, int64_t rows,
                       int64_t cols) {
  using V = Vector<T, Width>;
  constexpr int kLanes = Width / sizeof(T);
  if constexpr (kLanes > 2) {
    if (cols < kLanes)
      return move_pairs<T, Width / 2, Interleaves>(pairs, first, second, rows, cols);
  } else if (cols < kLanes) {
    for (std::byte *run : {first, second}) {
      const Rows column{run, sizeof(T), 0};
      copy_elements<T>(Interleaves ? pairs : column, Interleaves ? column : pairs, rows, 1);
      pairs.data += sizeof(T);
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    in_pieces(cols, kLanes, [&](int64_t col) {
      std::byte *const apart[] = {first + (row * cols + col) * sizeof(T),
                                  second + (row * cols + col) * sizeof(T)};
      std::byte *const start = pairs.data + row * pairs.row_stride + 2 * col * sizeof(T);
      std::byte *const paired[] = {start, start + Width};
      const V a = load<V>(Interleaves ? apart[0] : paired[0]);
      const V b = load<V>(Interleaves ? apart[1] : paired[1]);
      unrolled<2>([&](auto half) {
        if constexpr (Interleaves) {
          store(paired[half], shuffle<zip<kLanes, kLanes, half>>(a, b));
        } else {
          store(apart[half], shuffle<unzip<half>>(a, b));
        }
      });
    });
  }
}

template <int Times>
static constexpr int repeat(int lane) {
  return lane / Times;
}

// As expand_rows, for consecutive values of which several rows fit in a register. Returns how many
// rows it did, which leaves those too near the end for a whole load.
template <typename T, int Width>
static int64_t expand_several_rows(std::byte *to, const std::byte *from, int64_t rows,
                                   int64_t cols) {
  constexpr int kLanes = Width / sizeof(T);
  int64_t row = 0;
  unrolled<kLanes / 2 - 1>([&](auto index) {
    constexpr int kCols = index + 2;
    if (cols != kCols) return;
    for (; row <= rows - kLanes; row += kLanes / kCols) {
      const auto values = load<Vector<T, Width>>(from + row * sizeof(T));
      store(to + row * kCols * sizeof(T), shuffle<repeat<kCols>>(values, values));
    }
  });
  return row;
}

// Repeats the one value of each row `cols` times. A row's stores run on into the next row's place.
template <typename T, int Width>
static void expand_rows(std::byte *to, Rows from, int64_t rows, int64_t cols) {
  using V = Vector<T, Width>;
  const int64_t bytes = cols * sizeof(T);
  if constexpr (Width > kBlockBytes) {
    if (bytes <= Width / 2) return expand_rows<T, Width / 2>(to, from, rows, cols);
  }
  const auto value_of = [&](int64_t row) {
    return V{} + load<T>(from.data + row * from.row_stride);
  };
  if (bytes <= Width) {
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; ++row) store(to + row * bytes, value_of(row));
    return;
  }
  if (bytes <= int64_t{2} * Width) {
#pragma GCC unroll 2
    for (int64_t row = 0; row < rows; ++row) {
      const V value = value_of(row);
      store(to + row * bytes, value);
      store(to + row * bytes + Width, value);
    }
    return;
  }
  // Stores that straddle cache lines take twice as long, so two rows share the register between
  // them.
  using Lane = std::make_signed_t<T>;
  using Index = Vector<Lane, Width>;
  Index lanes;
  unrolled<Width / sizeof(T)>([&](auto lane) { lanes[lane()] = lane * sizeof(T); });
  const auto misalignment = [](const std::byte *at) {
    return reinterpret_cast<uintptr_t>(at) % Width;
  };
  V before = load<V>(to - misalignment(to));
  Index taken = Index{} + static_cast<Lane>(misalignment(to));
  const Index last_byte = Index{} + Lane{Width - 1};
  const auto each_row = [&](int64_t registers) __attribute__((always_inline)) {
    for (int64_t row = 0; row < rows; ++row, to += bytes) {
      const V value = value_of(row);
      std::byte *const first = to - misalignment(to);
      store(first, lanes < taken ? before : value);
      for (int64_t i = 1; i < registers; ++i) store(first + i * Width, value);
      before = value;
      taken = (taken + static_cast<Lane>(bytes % Width)) & last_byte;
    }
  };
  const int64_t registers = (bytes - int{sizeof(T)} - 1) / Width + 2;  // that a row can touch
  // As constants, the commonest counts need no inner loop.
  if (registers == 2) return each_row(2);
  if (registers == 3) return each_row(3);
  if (registers == 4) return each_row(4);
  each_row(registers);
}

}  // namespace sluice::movers
