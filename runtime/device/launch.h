// Covers a call with kernel launches: nearly always one.
#pragma once

#include <algorithm>
#include <bit>

#include "runtime/call.h"

namespace sluice {

struct Launch {
  DeviceVariant variant;
  DeviceArguments arguments;
  std::array<uint32_t, 2> blocks, threads;  // across the columns, then down the rows
};

namespace launching {

inline constexpr int64_t kMaxBlockRows = 65535;  // CUDA's limit

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

inline DeviceVariant variant_for(const Call &call, uint64_t alignment) {
  for (int i = 0; i < call.operand_count; ++i) {
    const auto &[address, row_stride, col_stride] = call.operands[i];
    const uint64_t row_bytes = call.rows == 1 ? 0 : row_stride * call.element_size;
    if (col_stride != 1 || ((address | row_bytes) & (alignment - 1)) != 0) return kStrided;
  }
  return kWide;
}

// How many steps of `stride` keep an index within its share of the limit: `count`, or else a number
// that keeps the next launch as aligned as this one.
inline int64_t steps_within_limit(int64_t count, int64_t stride) {
  constexpr int64_t kShare = kIndexLimit / 2;
  if (count <= kShare && (count - 1) * stride < kShare) return count;
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(divide_up(kShare, stride))));
}

// Short rows share a block. There are few shapes, because some drivers compile a kernel for each.
inline std::array<uint32_t, 2> block_shape(int64_t row_threads, int64_t rows, uint32_t size) {
  uint32_t across = size;
  while (rows > 1 && across >= 16 && row_threads <= across / 2) across /= 4;
  return {across, size / across};
}

}  // namespace launching

// Calls `submit(launch)` until one fails. The wide kernel needs rows aligned to `alignment`.
template <typename Submit>
sluice_status for_each_launch(const std::array<DeviceKernel, kDeviceVariantCount> &kernels,
                              const Call &call, uint64_t alignment, Submit submit) {
  using namespace launching;
  Launch launch{.variant = variant_for(call, alignment)};
  const DeviceKernel &kernel = kernels[launch.variant];
  std::ranges::copy(call.parameters, launch.arguments.parameters.begin());

  int64_t row_stride = 1;
  int64_t col_stride = 1;
  for (int i = 0; i < call.operand_count; ++i) {
    row_stride = std::max(row_stride, call.operands[i].row_stride);
    col_stride = std::max(col_stride, call.operands[i].col_stride);
  }
  const int64_t most_cols = steps_within_limit(call.cols, col_stride);
  launch.threads = block_shape(divide_up(most_cols, kernel.tile) * kernel.threads, call.rows,
                               kernel.block_threads);
  const int64_t most_rows =
      std::min(steps_within_limit(call.rows, row_stride), kMaxBlockRows * launch.threads[1]);

  for (int64_t row = 0; row < call.rows; row += most_rows) {
    for (int64_t col = 0; col < call.cols; col += most_cols) {
      const int64_t rows = std::min(most_rows, call.rows - row);
      const int64_t cols = std::min(most_cols, call.cols - col);
      for (int i = 0; i < call.operand_count; ++i) {
        Operand &operand = launch.arguments.operands[i] = call.operand_at(i, row, col);
        // A stride too long for 32 bits is never stepped.
        if (rows == 1) operand.row_stride = 0;
        if (cols == 1) operand.col_stride = 0;
      }
      launch.arguments.rows = static_cast<int32_t>(rows);
      launch.arguments.cols = static_cast<int32_t>(cols);
      const int64_t row_threads = divide_up(cols, kernel.tile) * kernel.threads;
      launch.blocks = {static_cast<uint32_t>(divide_up(row_threads, launch.threads[0])),
                       static_cast<uint32_t>(divide_up(rows, launch.threads[1]))};
      if (const sluice_status status = submit(launch); status != SLUICE_OK) return status;
    }
  }
  return SLUICE_OK;
}

}  // namespace sluice
