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
      : op_(op),
        call_(call),
        sums_(op.kind == OpKind::summing ? call.partial_sums : PartialSums{}),
        grouping_(has_groups(op.kind) ? call.grouping : nullptr),
        variant_(may_be_wide ? choose_variant(op, kernels, call, memory) : kStrided),
        kernel_(kernels[variant_]),
        together_(threads_together()) {
    // Each lane of a wide kernel keeps the partial sum that a strided kernel's thread would.
    sums_.col_threads /= kernel_.tile;
    for (int i = 0; i < call.operand_count; ++i) present_ |= int{memory.handles[i] != nullptr} << i;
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
    // A sum of nothing still has its zeros to store, and so has the padding of scales.
    int64_t all_rows = std::max<int64_t>(call_.rows, 1);
    int64_t all_cols = std::max<int64_t>(call_.cols, 1);
    int64_t most_cols = steps_within_limit(all_cols, col_stride);
    const int64_t share = grouping_ != nullptr ? std::min(grouping_->cols, all_cols) : all_cols;
    if (together_ != 0 && most_cols < share) return SLUICE_ERROR_GROUP_TOO_WIDE;
    if (grouping_ != nullptr) {
      const int64_t groups = steps_within_limit(
          grouping_->padded_groups, std::max<int64_t>(grouping_->layout.group_stride, 1));
      most_cols = std::min(groups * grouping_->cols, most_cols < all_cols ? most_cols : INT64_MAX);
      all_rows = grouping_->padded_rows;
      all_cols = grouping_->padded_groups * grouping_->cols;
      row_stride = std::max(row_stride, grouping_->layout.row_stride);
    }
    Launch launch{.variant = variant_,
                  .threads = block_shape(threads_across(most_cols), threads_down(all_rows))};
    std::ranges::copy(std::as_bytes(call_.parameters),
                      std::as_writable_bytes(std::span(launch.arguments.parameters)).begin());
    int64_t most_rows = steps_within_limit(all_rows, row_stride);
    if (sums_.row_threads == 0 && most_rows > kMaxBlocks * launch.threads[1])
      most_rows = floor_power_of_two(kMaxBlocks * launch.threads[1]);

    for (int64_t batch = 0; batch < call_.batches; batch += kMaxBlocks) {
      launch.blocks[2] = static_cast<uint32_t>(std::min(kMaxBlocks, call_.batches - batch));
      for (int64_t row = 0; row < all_rows; row += most_rows) {
        for (int64_t col = 0; col < all_cols; col += most_cols) {
          aim(launch, batch,
              {row, std::min(most_rows, all_rows - row), col, std::min(most_cols, all_cols - col)});
          if (const sluice_status status = submit(launch); status != SLUICE_OK) return status;
        }
      }
    }
    return SLUICE_OK;
  }

 private:
  static int64_t floor_power_of_two(int64_t count) {
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)));
  }

  // The neighbours in a row of a block that share a group or a row's sum: a power of two, or 0.
  [[nodiscard]] int64_t threads_together() const {
    constexpr int64_t kTurns = 4;  // that repay a thread's part in the reduction
    int64_t threads = 0;
    if (op_.kind == OpKind::row_summing) {
      threads = floor_power_of_two(std::max<int64_t>(call_.cols / kernel_.tile / kTurns, 1));
    } else if (grouping_ != nullptr && variant_ == kStrided) {
      threads = width_for(divide_up(grouping_->cols, kTurns), /*down=*/2);
    } else if (grouping_ != nullptr) {
      threads = floor_power_of_two(2 * divide_up(grouping_->cols, kernel_.tile) - 1);
    }
    return std::min<int64_t>(threads, kernel_.block_threads);
  }

  // How many steps of `stride` keep an index within its share of the limit: `count`, or else a
  // number that keeps the next launch as aligned as this one.
  static int64_t steps_within_limit(int64_t count, int64_t stride) {
    constexpr int64_t kShare = kIndexLimit / 2;
    if (count <= kShare && stride <= kShare && (count - 1) * stride < kShare) return count;
    return floor_power_of_two(divide_up(kShare, stride));
  }

  [[nodiscard]] int64_t threads_across(int64_t cols) const {
    if (together_ != 0)
      return together_ * (grouping_ != nullptr ? divide_up(cols, grouping_->cols) : 1);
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
    const auto width = static_cast<uint32_t>(
        across == together_ ? across : std::max(width_for(across, down), together_));
    return {width, kernel_.block_threads / width};
  }

  void aim(Launch &launch, int64_t batch, const Region &region) const {
    DeviceArguments &arguments = launch.arguments;
    const int64_t across = threads_across(region.cols);
    const int64_t down = threads_down(region.rows);
    for (int i = 0; i < call_.operand_count; ++i) {
      // Every launch along a summed dimension adds to the same partial sums.
      const bool is_partial = op_.kind == OpKind::summing && i == op_.operand_count - 1;
      Operand &operand = arguments.operands[i] =
          call_.operand_at(i, is_partial && sums_.row_threads > 0 ? 0 : region.row,
                           is_partial && sums_.col_threads > 0 ? 0 : region.col, batch);
      // A stride too long for 32 bits is never stepped.
      if (operand.row_stride >= kIndexLimit) operand.row_stride = 0;
      if (operand.col_stride >= kIndexLimit) operand.col_stride = 0;
    }
    if (grouping_ != nullptr) aim_at_groups(arguments, batch, region);
    arguments.rows = static_cast<int32_t>(std::min(region.rows, call_.rows - region.row));
    arguments.cols =
        static_cast<int32_t>(std::clamp<int64_t>(call_.cols - region.col, 0, region.cols));
    arguments.present = present_;
    arguments.first_row = static_cast<int32_t>(std::min<int64_t>(region.row, INT32_MAX));
    arguments.col_threads = static_cast<int32_t>(together_ != 0 ? together_ : across);
    arguments.col_threads_log2 = std::countr_zero(static_cast<uint64_t>(together_));
    arguments.row_threads = static_cast<int32_t>(down);
    arguments.continues =
        (sums_.row_threads > 0 && region.row > 0) || (sums_.col_threads > 0 && region.col > 0) ? 1
                                                                                               : 0;
    launch.blocks[0] = static_cast<uint32_t>(divide_up(across, launch.threads[0]));
    launch.blocks[1] = static_cast<uint32_t>(divide_up(down, launch.threads[1]));
  }

  // A launch starts at a multiple of a power of two that is no less than its extent, so its scales
  // lie as those of a first launch would.
  void aim_at_groups(DeviceArguments &arguments, int64_t batch, const Region &region) const {
    const int codes = op_.operand_count - 1;
    const int scales = op_.operand_count;
    const int64_t first = region.col / grouping_->cols;
    const ScaleLayout<int64_t> &layout = grouping_->layout;
    arguments.operands[codes].address =
        call_.operand_at(codes, region.row, region.col / grouping_->codes_in_byte, batch).address;
    arguments.operands[scales].address += layout.index(region.row, first) * call_.sizes[scales];
    const int64_t launched = divide_up(region.cols, grouping_->cols);
    arguments.group_cols = static_cast<int32_t>(grouping_->cols);
    arguments.groups = static_cast<int32_t>(std::min(grouping_->groups - first, launched));
    arguments.padded_groups = static_cast<int32_t>(launched);
    arguments.scale_row_stride = static_cast<int32_t>(layout.row_stride);
    arguments.scale_group_stride = static_cast<int32_t>(layout.group_stride);
    arguments.tile_mask = static_cast<int32_t>(layout.tile_mask);
    arguments.word_mask = static_cast<int32_t>(layout.word_mask);
  }

  const Op &op_;
  const Call &call_;
  PartialSums sums_;
  const Grouping *grouping_;  // or null
  DeviceVariant variant_;
  const DeviceKernel &kernel_;
  int64_t together_;
  int32_t present_ = 0;
};

}  // namespace sluice
