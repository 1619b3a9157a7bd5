// The movers for registers of `Width` bytes. Each source file here compiles them for one target.
#pragma once

#include "runtime/cpu/movers.h"
#include "runtime/cpu/movers/reductions.h"
#include "runtime/cpu/movers/transpose.h"

namespace sluice::movers {

static std::byte *bytes_at(uint64_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): operands are addresses for every back end
  return reinterpret_cast<std::byte *>(static_cast<uintptr_t>(address));
}

static Rows rows_of(const Operand &operand, int size) {
  return {bytes_at(operand.address), operand.row_stride * size, operand.col_stride * size};
}

static Rows transposed(Rows rows) { return {rows.data, rows.col_stride, rows.row_stride}; }

// Calls `visit` with an unsigned integer of that size.
static void with_type(int size, auto visit) {
  if (size == 4) return visit(uint32_t{});
  if (size == 2) return visit(uint16_t{});
  visit(uint8_t{});
}

// Returns false where there is nothing better than an element at a time.
template <typename T, int Width>
static bool copy_to_dense_rows(Rows to, Rows from, const Extent &extent) {
  const int64_t rows = extent.rows;
  const int64_t cols = extent.cols;
  constexpr int64_t kSize = sizeof(T);
  if (to.col_stride != kSize) return false;
  if (from.row_stride == kSize && (transpose<T, Width>(to, from, rows, cols) ||
                                   transpose<T, kBlockBytes>(to, from, rows, cols))) {
    return true;
  }
  if (!extent.may_read_gaps || cols <= Width / kSize) return false;
  bool copied = false;
  unrolled<3>([&](auto index) {
    constexpr int kStep = index + 2;
    if (from.col_stride != kStep * kSize) return;
    copy_every_nth<T, Width, kStep>(to, from, rows, cols);
    copied = true;
  });
  return copied;
}

template <int Width>
[[gnu::noinline]] static void copy_strided(const Operand &to_operand, const Operand &from_operand,
                                           const Extent &extent) {
  const int64_t rows = extent.rows;
  const int64_t cols = extent.cols;
  const Rows to = rows_of(to_operand, extent.size);
  const Rows from = rows_of(from_operand, extent.size);
  with_type(extent.size, [&]<typename T>(T) {
    if (copy_to_dense_rows<T, Width>(to, from, extent)) return;
    if (to_operand.row_stride == 1 && from_operand.col_stride == 1 &&
        transpose<T, Width>(transposed(to), transposed(from), cols, rows)) {
      return;
    }
    if (cols < rows && cols < 16)
      return copy_elements<T>(transposed(to), transposed(from), cols, rows);
    copy_elements<T>(to, from, rows, cols);
  });
}

template <int Width>
[[gnu::noinline]] static void copy(const Operand &to, const Operand &from, const Extent &extent) {
  if (extent.cols > 1 && (to.col_stride != 1 || from.col_stride != 1))
    return copy_strided<Width>(to, from, extent);
  copy_rows<Width>(rows_of(to, extent.size), rows_of(from, extent.size), extent.rows,
                   extent.cols * extent.size);
}

template <int Width>
static void gather(uint64_t to, const Operand &from, const Extent &extent) {
  static_assert(2 * Width <= kGatherSlack);
  const int64_t rows = extent.rows;
  const int64_t cols = extent.cols;
  const auto copy_exactly = [&] { copy<Width>({to, cols, 1, 0}, from, extent); };
  if (from.col_stride == 1 || cols == 1) return copy_exactly();
  with_type(extent.size, [&]<typename T>(T) {
    Rows source = rows_of(from, sizeof(T));
    if (from.col_stride != 0) {
      if (from.row_stride != 1 || !transpose_few_columns<T>(bytes_at(to), source, rows, cols))
        copy_exactly();
      return;
    }
    int64_t done = 0;
    if constexpr (sizeof(T) > 1) {  // bytes are too rare to repay the code
      if (from.row_stride == 1)
        done = expand_several_rows<T, Width>(bytes_at(to), source.data, rows, cols);
    }
    source.data += done * source.row_stride;
    expand_rows<T, Width>(bytes_at(to) + done * cols * sizeof(T), source, rows - done, cols);
  });
}

template <int Width, bool Interleaves>
static void move_paired(const Operand &pairs, uint64_t first, uint64_t second,
                        const Extent &extent) {
  with_type(extent.size, [&]<typename T>(T) {
    if constexpr (sizeof(T) > 1) {  // no op has two inputs or two outputs of bytes
      move_pairs<T, Width, Interleaves>(rows_of(pairs, sizeof(T)), bytes_at(first),
                                        bytes_at(second), extent.rows, extent.cols);
    }
  });
}

template <int Width>
constexpr Movers kMovers{copy<Width>,
                         gather<Width>,
                         move_paired<Width, true>,
                         move_paired<Width, false>,
                         largest_magnitude<Width>,
                         total<Width>,
                         add_up_rows<Width>,
                         add_up_columns<Width>};

}  // namespace sluice::movers
