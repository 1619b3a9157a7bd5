// Covers a call with kernel launches: nearly always one.
#pragma once

#include <algorithm>
#include <bit>

#include "runtime/device/variants.h"

namespace sluice {

struct Launch {
  DeviceVariant variant;
  DeviceArguments arguments;
  std::array<uint32_t, 3> blocks;   // across the columns, down the rows, through the batches
  std::array<uint32_t, 2> threads;  // of a block
};

class LaunchPlan {
 public:
  // Without `may_be_wide`, the addresses say nothing of how the memory is aligned.
  LaunchPlan(const Op &op, const DeviceVariants &kernels, const Call &call,
             const DeviceMemory &memory, bool may_be_wide = true)
      : call_(call),
        sums_(op.sums_last_output ? call.partial_sums : PartialSums{}),
        is_sum_(op.sums_last_output),
        reduces_rows_(op.reduces_rows),
        variant_(may_be_wide ? choose_variant(op, kernels, call, memory) : kStrided),
        kernel_(kernels[variant_]) {
    // Each lane of a wide kernel keeps the partial sum that a strided kernel's thread would.
    if (is_sum_) sums_.col_threads /= kernel_.tile;
    if (reduces_rows_) sums_.col_threads = threads_in_a_group();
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
  // A power of two, and one row of a block.
  [[nodiscard]] int64_t threads_in_a_group() const {
    if (variant_ == kStrided) return width_for(divide_up(call_.cols, 4), call_.rows);
    const auto vectors = static_cast<uint64_t>(call_.cols / kernel_.tile);
    return static_cast<int64_t>(std::min<uint64_t>(std::bit_ceil(vectors), kernel_.block_threads));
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
  [[nodiscard]] int64_t width_for(int64_t across, int64_t down) const {
    int64_t width = kernel_.block_threads;
    while (down > 1 && width >= 16 && across <= width / 2) width /= 4;
    return width;
  }

  [[nodiscard]] std::array<uint32_t, 2> block_shape(int64_t across, int64_t down) const {
    const auto width = static_cast<uint32_t>(reduces_rows_ ? across : width_for(across, down));
    return {width, kernel_.block_threads / width};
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
