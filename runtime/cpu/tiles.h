// Covers rows with the tiles of kernels that take their strides.
#pragma once

#include "runtime/cpu/op.h"

namespace sluice {

// A row of at least this many bytes repays starting its tiles on a cache line. A shorter one may
// too, if that lets it stream.
inline constexpr int64_t kLongRowBytes = 32 << 10;
inline constexpr int64_t kLongStreamedRowBytes = 4 << 10;

// Whether a row is quicker in narrow tiles than in two calls. They cost narrow elements more.
constexpr bool is_short_row(int64_t cols, int64_t size) { return cols < 128 * size; }

// The width of a narrow tile that can end each row by overlapping its neighbour. It is 0 if the
// rows are narrower, or if computing an element twice would do harm.
int64_t overlapping_tile(const CpuOp &op, const CpuKernel &edge, const Call &call);

// Runs a call's first batch. If the role's kernel streams, finish_streaming() must follow.
void run_tiles(const CpuOp &op, Layout layout, const Call &call, Role role);

// Non-temporal stores are weakly ordered, and another thread may read the result.
inline void finish_streaming() {
#ifdef __SSE__
  __builtin_ia32_sfence();
#endif
}

}  // namespace sluice
