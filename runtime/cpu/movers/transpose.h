// Copies columns of consecutive elements into rows of them, a tile of registers at a time.
#pragma once

#include "runtime/cpu/movers/rows.h"

namespace sluice::movers {

template <typename T, int Width>
struct TransposedTile {
  static constexpr int kRows = Width / sizeof(T);  // so that each column is one whole register
  static constexpr int kBlock = kBlockBytes / sizeof(T);
  static constexpr int kCols = kBlock > Width / 4 ? kBlock : Width / 4;  // half of the registers
  static constexpr int kGroups = kCols / kBlock;
};

// A shuffle that takes the even or the odd runs of `Run` lanes from each register in turn.
template <int Lanes, int Run, int Odd>
static constexpr int trade(int lane) {
  return (lane & ~Run) + Odd * Run + ((lane & Run) == 0 ? 0 : Lanes);
}

// Columns from `cols` on repeat the first.
template <typename T, int Width>
[[gnu::always_inline]] static inline void transpose_tile(Rows to, Rows from, int64_t cols,
                                                         int64_t ahead) {
  using V = Vector<T, Width>;
  using Tile = TransposedTile<T, Width>;
  constexpr int kBlock = Tile::kBlock;
  V held[Tile::kCols];
  unrolled<Tile::kCols>([&](auto col) {
    const std::byte *column = from.data + (col < cols ? col * from.col_stride : 0);
    held[col] = load<V>(column);
    if (ahead > 0) __builtin_prefetch(column + ahead, 0, 2);
  });

  // Repeated zips transpose the square that a group of registers has in each block.
  unrolled<__builtin_ctz(kBlock)>([&](auto) {
    V zipped[Tile::kCols];
    unrolled<Tile::kCols>([&](auto index) {
      constexpr int kFirst = index / kBlock * kBlock + index % kBlock / 2;
      zipped[index] =
          shuffle<zip<Tile::kRows, kBlock, index % 2>>(held[kFirst], held[kFirst + kBlock / 2]);
    });
    unrolled<Tile::kCols>([&](auto index) { held[index] = zipped[index]; });
  });

  // Groups then trade whole squares: with their neighbours, and with those twice as far.
  unrolled<__builtin_ctz(Tile::kGroups)>([&](auto round) {
    using Words = Vector<uint64_t, Width>;
    constexpr int kApart = kBlock << round;
    constexpr int kWords = 2 << round;
    unrolled<Tile::kCols>([&](auto index) {
      if constexpr ((index & kApart) == 0) {
        const auto a = load<Words>(&held[index]);
        const auto b = load<Words>(&held[index + kApart]);
        store(&held[index], shuffle<trade<Width / 8, kWords, 0>>(a, b));
        store(&held[index + kApart], shuffle<trade<Width / 8, kWords, 1>>(a, b));
      }
    });
  });

  constexpr int kRowBytes = Tile::kCols * sizeof(T);
  unrolled<Tile::kRows>([&](auto row) {
    const auto *pieces = reinterpret_cast<const std::byte *>(&held[row % Tile::kCols]);
    store(to.data + row * to.row_stride,
          load<Vector<T, kRowBytes>>(pieces + row / Tile::kCols * kRowBytes));
  });
}

// Returns false if the extent is under one tile. It prefetches as many rows again, since there are
// more columns than the hardware can follow.
template <typename T, int Width>
[[gnu::flatten]] static bool transpose(Rows to, Rows from, int64_t rows, int64_t cols) {
  using Tile = TransposedTile<T, Width>;
  if (rows < Tile::kRows || cols < Tile::kCols) return false;
  for (int64_t next_col = 0; next_col < cols; next_col += Tile::kCols) {
    const int64_t col = next_col + Tile::kCols > cols ? cols - Tile::kCols : next_col;
    for (int64_t next_row = 0; next_row < rows; next_row += Tile::kRows) {
      const int64_t row = next_row + Tile::kRows > rows ? rows - Tile::kRows : next_row;
      transpose_tile<T, Width>(
          {to.data + row * to.row_stride + col * sizeof(T), to.row_stride, sizeof(T)},
          {from.data + row * sizeof(T) + col * from.col_stride, sizeof(T), from.col_stride},
          Tile::kCols, rows * sizeof(T));
    }
  }
  return true;
}

// For fewer columns than the smallest tile has. Each row's store runs on into the next row's place.
template <typename T>
[[gnu::flatten]] static bool transpose_few_columns(std::byte *to, Rows from, int64_t rows,
                                                   int64_t cols) {
  using Tile = TransposedTile<T, kBlockBytes>;
  if (rows < Tile::kRows || cols >= Tile::kCols) return false;
  const int64_t bytes = cols * sizeof(T);
  in_pieces(rows, Tile::kRows, [&](int64_t row) {
    transpose_tile<T, kBlockBytes>({to + row * bytes, bytes, sizeof(T)},
                                   {from.data + row * sizeof(T), sizeof(T), from.col_stride}, cols,
                                   0);
  });
  return true;
}

}  // namespace sluice::movers
