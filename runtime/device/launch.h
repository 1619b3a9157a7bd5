// Covers a call with kernel launches: nearly always one.
#pragma once

#include <algorithm>
#include <bit>

#include "runtime/call.h"
#include "runtime/op.h"

namespace sluice {

struct Launch {
  DeviceVariant variant;
  DeviceArguments arguments;
  std::array<uint32_t, 3> blocks;   // across the columns, down the rows, through the batches
  std::array<uint32_t, 2> threads;  // of a block
};

using DeviceVariants = std::array<DeviceKernel, kDeviceVariantCount>;

class LaunchPlan {
 public:
  LaunchPlan(const Op &op, const DeviceVariants &kernels, const Call &call)
      : call_(call),
        sums_(op.sums_last_output ? call.partial_sums : PartialSums{}),
        is_sum_(op.sums_last_output),
        reduces_rows_(op.reduces_rows),
        variant_(variant_for(kernels)),
        kernel_(kernels[variant_]) {
    // One row of a block shares each row of the call, with a few columns for each thread.
    if (reduces_rows_) sums_.col_threads = block_shape(divide_up(call.cols, 4), call.rows)[0];
  }

  // Calls `submit(launch)` until one fails.
  template <typename Submit>
  sluice_status for_each(Submit submit) const {
    int64_t row_stride = 1;
    int64_t col_stride = 1;
    for (int i = 0; i < call_.operand_count; ++i) {
      row_stride = std::max(row_stride, call_.operands[i].row_stride);
      col_stride = std::max(col_stride, call_.operands[i].col_stride);
    }
    // A sum of no rows still has its zeros to store.
    const int64_t all_rows = std::max<int64_t>(call_.rows, 1);
    const int64_t most_cols = steps_within_limit(call_.cols, col_stride);
    if (reduces_rows_ && most_cols < call_.cols) return SLUICE_ERROR_GROUP_TOO_WIDE;
    Launch launch{.variant = variant_,
                  .threads = block_shape(threads_across(most_cols), threads_down(all_rows))};
    std::ranges::copy(std::as_bytes(call_.parameters),
                      std::as_writable_bytes(std::span(launch.arguments.parameters)).begin());
    int64_t most_rows = steps_within_limit(all_rows, row_stride);
    if (sums_.row_threads == 0) most_rows = std::min(most_rows, kMaxBlocks * launch.threads[1]);

    for (int64_t batch = 0; batch < call_.batches; batch += kMaxBlocks) {
      launch.blocks[2] = static_cast<uint32_t>(std::min(kMaxBlocks, call_.batches - batch));
      for (int64_t row = 0; row < all_rows; row += most_rows) {
        for (int64_t col = 0; col < call_.cols; col += most_cols) {
          aim(launch, batch,
              {row, std::min(most_rows, call_.rows - row), col,
               std::min(most_cols, call_.cols - col)});
          if (const sluice_status status = submit(launch); status != SLUICE_OK) return status;
        }
      }
    }
    return SLUICE_OK;
  }

 private:
  static constexpr int64_t kMaxBlocks = 65535;  // CUDA's limit, in y and in z

  [[nodiscard]] DeviceVariant variant_for(const DeviceVariants &kernels) const {
    const DeviceVariant wide = call_.elements() < kLargeOnDevice ? kWide : kWideLarge;
    return kernels[wide].name != nullptr && is_wide(kernels[wide].alignment) ? wide : kStrided;
  }

  [[nodiscard]] bool is_wide(uint64_t alignment) const {
    for (int i = 0; i < call_.operand_count; ++i) {
      const auto &[address, row_stride, col_stride, batch_stride] = call_.operands[i];
      const uint64_t steps = ((call_.rows == 1 ? 0 : row_stride) | batch_stride) * call_.sizes[i];
      if (col_stride != 1 || ((address | steps) & (alignment - 1)) != 0) return false;
    }
    return true;
  }

  // How many steps of `stride` keep an index within its share of the limit: `count`, or else a
  // number that keeps the next launch as aligned as this one.
  static int64_t steps_within_limit(int64_t count, int64_t stride) {
    constexpr int64_t kShare = kIndexLimit / 2;
    if (count <= kShare && stride <= kShare && (count - 1) * stride < kShare) return count;
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(divide_up(kShare, stride))));
  }

  [[nodiscard]] int64_t threads_across(int64_t cols) const {
    return sums_.col_threads > 0 ? sums_.col_threads
                                 : divide_up(cols, kernel_.tile) * kernel_.threads;
  }
  [[nodiscard]] int64_t threads_down(int64_t rows) const {
    return sums_.row_threads > 0 ? sums_.row_threads : rows;
  }

  // Short rows share a block. There are few shapes, because some drivers compile a kernel for each.
  [[nodiscard]] std::array<uint32_t, 2> block_shape(int64_t across, int64_t down) const {
    const auto size = static_cast<uint32_t>(kernel_.block_threads);
    uint32_t width = size;
    while (down > 1 && width >= 16 && across <= width / 2) width /= 4;
    return {width, size / width};
  }

  void aim(Launch &launch, int64_t batch, const Region &region) const {
    DeviceArguments &arguments = launch.arguments;
    const int64_t across = threads_across(region.cols);
    const int64_t down = threads_down(region.rows);
    for (int i = 0; i < call_.operand_count; ++i) {
      // Every launch along a summed dimension adds to the same partial sums.
      const bool is_partial = is_sum_ && i == call_.operand_count - 1;
      Operand &operand = arguments.operands[i] =
          call_.operand_at(i, is_partial && sums_.row_threads > 0 ? 0 : region.row,
                           is_partial && sums_.col_threads > 0 ? 0 : region.col, batch);
      // A stride too long for 32 bits is never stepped.
      if (operand.row_stride >= kIndexLimit) operand.row_stride = 0;
      if (operand.col_stride >= kIndexLimit) operand.col_stride = 0;
    }
    arguments.rows = static_cast<int32_t>(region.rows);
    arguments.cols = static_cast<int32_t>(region.cols);
    arguments.col_threads = static_cast<int32_t>(across);
    arguments.row_threads = static_cast<int32_t>(down);
    arguments.continues =
        (sums_.row_threads > 0 && region.row > 0) || (sums_.col_threads > 0 && region.col > 0) ? 1
                                                                                               : 0;
    launch.blocks[0] = static_cast<uint32_t>(divide_up(across, launch.threads[0]));
    launch.blocks[1] = static_cast<uint32_t>(divide_up(down, launch.threads[1]));
  }

  const Call &call_;
  PartialSums sums_;
  bool is_sum_, reduces_rows_;
  DeviceVariant variant_;
  const DeviceKernel &kernel_;
};

}  // namespace sluice
