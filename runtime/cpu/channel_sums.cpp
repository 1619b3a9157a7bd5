#include "runtime/cpu/channel_sums.h"

#include <algorithm>
#include <cstring>

namespace sluice {
namespace {

constexpr int64_t kStrip = 256;         // columns whose sums are kept at once
constexpr int64_t kFold = 128;          // sums that one channel's rows are folded into
constexpr int64_t kPartialSums = 1280;  // 10 KiB of stack
constexpr int64_t kMostParts = 64;
constexpr int64_t kManyGroups = 16;

// Channels are taken in groups: a strip of columns, or a single row's channel. Where there are too
// few groups to occupy the threads, each is cut into parts.
class ChannelSums {
 public:
  ChannelSums(CpuOp op, const Call &call, Channels channels)
      : op_(op),
        call_(call),
        channels_(channels),
        width_(channels.by_col ? std::min(kStrip, channels.count) : 1) {}

  void run(const CpuSettings &settings) const {
    const int64_t groups = divide_up(channels_.count, width_);
    const int64_t most_parts =
        groups >= kManyGroups ? 1 : std::min(kMostParts, kPartialSums / width_);
    const int64_t parts =
        std::clamp<int64_t>(call_.elements() / groups / kTaskElements, 1, most_parts);
    if (parts == 1) {
      settings.for_ranges(groups, call_.elements(), [&](int64_t begin, int64_t end) {
        alignas(kCacheLine) std::array<double, kStrip> sums;
        for (int64_t group = begin; group < end; ++group) {
          sum_part(group, 0, 1, sums.data());
          store(group, 1, sums.data());
        }
      });
      return;
    }
    alignas(kCacheLine) std::array<double, kPartialSums> sums;
    for (int64_t group = 0; group < groups; ++group) {
      settings.for_each(parts,
                        [&](int64_t part) { sum_part(group, part, parts, &sums[part * width_]); });
      store(group, parts, sums.data());
    }
  }

 private:
  void sum_part(int64_t group, int64_t part, int64_t parts, double *sums) const {
    if (channels_.by_col) {
      const int64_t first = group * width_;
      const int64_t row = call_.rows * part / parts;
      std::fill_n(sums, width_, 0.0);
      add_rows(call_.operands_at(row, first), call_.rows * (part + 1) / parts - row,
               std::min(width_, channels_.count - first), sums);
    } else {
      *sums = sum_of_channel(group, part, parts);
    }
  }

  [[nodiscard]] double sum_of_channel(int64_t channel, int64_t part, int64_t parts) const {
    // A channel has one row in each batch, or else every row.
    const bool is_only = channels_.count == 1;
    int64_t rows = is_only ? call_.rows : call_.batches;
    int64_t cols = call_.cols;
    int64_t row = 0;
    int64_t col = 0;
    if (rows >= parts) {
      row = rows * part / parts;
      rows = rows * (part + 1) / parts - row;
    } else {
      const int64_t share = divide_up(cols, parts * kFold) * kFold;
      col = std::min(cols, share * part);
      cols = std::min(cols - col, share);
    }

    alignas(kCacheLine) std::array<double, kFold> folded{};
    const auto start = [&](int64_t down, int64_t across) {
      Operands operands = is_only ? call_.operands_at(row + down, col + across)
                                  : call_.operands_at(channel, col + across, row + down);
      for (int i = 0; i < kDbeta && !is_only; ++i)
        operands[i].row_stride = operands[i].batch_stride;
      return operands;
    };
    const int64_t whole = cols / kFold;
    for (int64_t down = 0; down < rows && whole > 0; ++down) {
      Operands pieces = start(down, 0);
      for (int i = 0; i < kDbeta; ++i) pieces[i].row_stride = kFold * pieces[i].col_stride;
      add_rows(pieces, whole, kFold, folded.data());
    }
    add_rows(start(0, whole * kFold), rows, cols % kFold, folded.data());

    std::array<double, 4> chains{};
    for (int64_t i = 0; i < std::min(cols, kFold); ++i) chains[i % 4] += folded[i];
    return (chains[0] + chains[1]) + (chains[2] + chains[3]);
  }

  // Runs the op on some rows, adding each column's terms to its place in `sums`.
  void add_rows(const Operands &operands, int64_t rows, int64_t cols, double *sums) const {
    if (rows == 0 || cols == 0) return;
    Call block = call_;
    block.operands = operands;
    block.operands[kDbeta] = {reinterpret_cast<uintptr_t>(sums), 0, 1, 0};
    block.sizes[kDbeta] = sizeof(double);
    run_region(op_, block, {0, rows, 0, cols});
  }

  void store(int64_t group, int64_t parts, const double *sums) const {
    for (int64_t i = 0; i < width_ && group * width_ + i < channels_.count; ++i) {
      double total = 0;
      for (int64_t part = 0; part < parts; ++part) total += sums[part * width_ + i];
      const int64_t channel = group * width_ + i;
      const auto rounded = static_cast<float>(total);
      // One of dbeta's two strides is 0.
      std::memcpy(pointer_to(call_.operand_at(kDbeta, channel, channel)), &rounded, sizeof rounded);
    }
  }

  CpuOp op_;
  const Call &call_;
  Channels channels_;
  int64_t width_;  // channels in a group
};

}  // namespace

void sum_channels_on_cpu(CpuOp op, const Call &call, Channels channels,
                         const CpuSettings &settings) {
  ChannelSums(op, call, channels).run(settings);
}

}  // namespace sluice
