// The kernels add each element's term to a double in a small patch, which has a place for each row
// of a cycle and each column. Which terms share a place, and in what order, follows from the shape.
// Threads and strides only choose how much of the patch is worked on at a time.
#include "runtime/cpu/channel_sums.h"

#include <algorithm>
#include <cstring>

#include "runtime/cpu/cycles.h"

namespace sluice {
namespace {

// A row that belongs to one channel is folded into kFold places if it is wider than that. Where
// each channel has many rows, which repay a larger patch, only one that is wider than the patch is.
constexpr int64_t kManyRows = 4;
constexpr int64_t kFold = 128;
constexpr int64_t kFoldedRows = kCycleElements / kFold;
// Dense rows are read one at a time if they are long, or the tensor is beyond the cache.
constexpr int64_t kLongRow = 4096;
constexpr int64_t kLargeTensor = 1 << 21;

// The terms are cut into parts, which threads can share even if there are few channels.
constexpr int64_t kMostParts = 64;
constexpr int64_t kFewParts = 8;
constexpr int64_t kPartialSums = 512;
constexpr int64_t kTermsForEachPlace = 16;  // at least, to repay clearing it and adding it up

constexpr int64_t kNarrowestStrip = 32;
constexpr int kStagingBytes = 6 << 10;

using Patch = std::array<double, kCycleElements>;

// `sums` advances by `step` for each channel.
void store_dbeta(const Call &call, int64_t first, int64_t count, const double *sums, int step = 1) {
  const Operand &dbeta = call.operands[kDbeta];
  const int64_t stride = (dbeta.row_stride + dbeta.col_stride) * int{sizeof(float)};  // one is 0
  std::byte *const start = pointer_to(dbeta);
  for (int64_t i = 0; i < count; ++i) {
    const auto sum = static_cast<float>(sums[i * step]);
    std::memcpy(start + (first + i) * stride, &sum, sizeof sum);
  }
}

class ChannelSums {
 public:
  ChannelSums(const CpuOp &op, const Call &call, Channels channels)
      : op_(op),
        call_(call),
        channels_(channels),
        period_(channels.by_col ? 1 : channels.count),
        folds_(!channels.by_col &&
               call.cols >
                   (call.batches * call.rows < kManyRows * period_ ? kFold : kCycleElements)),
        width_(folds_ ? kFold : call.cols),
        cycles_(call, folds_ && period_ == 1 ? kFoldedRows
                                             : period_ * periods_in_cycle(period_, call.cols)),
        parts_(std::max<int64_t>(
            1, std::min({kMostParts, kPartialSums / channels.count, call.elements() / kTaskElements,
                         call.elements() / (cycles_.rows() * width_ * kTermsForEachPlace)}))),
        strips_(folds_ ? strips() : 1) {
    parts_ -= parts_ % strips_;
  }

  void run(const CpuSettings &settings) const {
    const int64_t group = channels_in_group(settings.threads);
    const int64_t groups = divide_up(channels_.count, group);
    std::array<double, kPartialSums> partial;
    settings.for_ranges(parts_ * groups, call_.elements(), [&](int64_t begin, int64_t end) {
      alignas(kCacheLine) Patch patch;
      for (int64_t task = begin; task < end; ++task) {
        const int64_t part = task / groups;
        const int64_t first = task % groups * group;
        const int64_t count = std::min(group, channels_.count - first);
        sum(part, first, count, patch);
        if (parts_ == 1) {
          store_dbeta(call_, first, count, patch.data());
        } else {
          std::copy_n(patch.begin(), count, &partial[part * channels_.count + first]);
        }
      }
    });
    if (parts_ == 1) return;
    op_.movers().add_up_columns(partial.data(), parts_, channels_.count);
    store_dbeta(call_, 0, channels_.count, partial.data());
  }

 private:
  // Strips of columns let more threads share a few cycles, but they defeat the CPU's prefetcher.
  [[nodiscard]] bool needs_prefetching() const {
    return cycles_.rows() > 1 && call_.elements() >= kLargeTensor;
  }
  [[nodiscard]] int64_t strips() const {
    const int64_t wanted = needs_prefetching() ? std::min(parts_, kFewParts) : parts_;
    return std::max<int64_t>(wanted / cycles_.count(), 1);
  }

  [[nodiscard]] int64_t channels_in_group(int threads) const {
    if (channels_.by_col) {
      const int64_t shares =
          divide_up(std::min<int64_t>(threads, call_.elements() / kTaskElements + 1), parts_);
      return std::min(divide_up(channels_.count, shares * kNarrowestStrip) * kNarrowestStrip,
                      kCycleElements);
    }
    if (cycles_.rows() > period_) return period_;
    return std::min(rows_that_fill(kCycleElements, width_, kFold),
                    folds_ ? divide_up(period_ * parts_, threads) : period_);
  }

  // Leaves the sums of one part of some channels at the start of the patch.
  void sum(int64_t part, int64_t first, int64_t count, Patch &patch) const {
    // Their places, among those of a whole cycle.
    Region places{0, cycles_.rows(), 0, width_};
    if (channels_.by_col) {
      places.col = first;
      places.cols = count;
    } else if (cycles_.rows() == period_) {
      places.row = first;
      places.rows = count;
    }
    std::fill_n(patch.begin(), places.rows * places.cols, 0.0);

    // A part has a share of the cycles, in one strip of the columns.
    const int64_t shares = parts_ / strips_;
    const int64_t begin = cycles_.count() * (part % shares) / shares;
    const int64_t end = cycles_.count() * (part % shares + 1) / shares;
    Region terms = places;
    if (folds_) {
      const int64_t pieces = divide_up(call_.cols, kFold);
      const int64_t strip = part / shares;
      terms.col = pieces * strip / strips_ * kFold;
      terms.cols = std::min(pieces * (strip + 1) / strips_ * kFold, call_.cols) - terms.col;
    }
    cycles_.for_each(begin, end, [&](Call &cycles) {
      cycles.operands = cycles.operands_at(terms.row, terms.col);
      cycles.rows = std::min(cycles.rows, terms.rows);
      cycles.cols = terms.cols;
      cycles.operands[kDbeta] = {reinterpret_cast<uintptr_t>(patch.data()), places.cols, 1, 0};
      cycles.sizes[kDbeta] = sizeof(double);
      if (folds_) return add_folded(cycles);
      run_here(op_, cycles, kSmall, kStagingBytes);
    });

    if (!channels_.by_col) op_.movers().add_up_rows(patch.data(), places.rows, places.cols);
    op_.movers().add_up_columns(patch.data(), channels_.by_col ? places.rows : places.rows / count,
                                count);
  }

  void add_folded(const Call &cycles) const {
    const bool is_dense = cycles.operands[kX].col_stride <= 1 &&
                          cycles.operands[kDy].col_stride <= 1 &&
                          cycles.operands[kDx].col_stride == 1;
    const int64_t band =
        is_dense && (cycles.cols >= kLongRow || call_.elements() >= kLargeTensor) ? 1 : cycles.rows;
    const int64_t whole = cycles.cols / kFold;
    const Role role = strips_ > 1 && needs_prefetching() ? kLarge : kSmall;
    Call pieces = cycles.part({});
    for (int64_t cycle = 0; cycle < cycles.batches; ++cycle) {
      for (int64_t row = 0; row < cycles.rows; row += band) {
        const auto add = [&](int64_t first, int64_t count, int64_t cols) {
          if (count == 0 || cols == 0) return;
          for (int i = 0; i < kDbeta; ++i) {
            pieces.operands[i] = cycles.operand_at(i, row, first * kFold, cycle);
            pieces.operands[i].batch_stride = kFold * cycles.operands[i].col_stride;
          }
          pieces.operands[kDbeta] = cycles.operand_at(kDbeta, row, 0);
          pieces.batches = count;
          pieces.rows = band;
          pieces.cols = cols;
          pieces.is_transposed = cycles.is_transposed;
          run_here(op_, pieces, role, kStagingBytes);
        };
        add(0, whole, kFold);
        add(whole, 1, cycles.cols % kFold);
      }
    }
  }

  const CpuOp &op_;
  const Call &call_;
  Channels channels_;
  int64_t period_;  // rows, after which the betas start again
  bool folds_;
  int64_t width_;  // places for each row of a cycle
  Cycles cycles_;
  int64_t parts_;
  int64_t strips_;
};

}  // namespace

void sum_channels_on_cpu(const CpuOp &op, const Call &call, Channels channels,
                         const CpuSettings &settings) {
  if (call.elements() > 0) return ChannelSums(op, call, channels).run(settings);
  constexpr double kNothing = 0;
  store_dbeta(call, 0, channels.count, &kNothing, /*step=*/0);
}

}  // namespace sluice
