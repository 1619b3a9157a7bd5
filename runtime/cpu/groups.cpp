#include "runtime/cpu/groups.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/reshape.h"

namespace sluice {
namespace {

enum GroupOperand : uint8_t { kCodes = kWeightsOperand + 1, kScales };

// The values that the stack holds, in the first-level cache, from one kernel to the next.
constexpr int64_t kBlock = 3072;

constexpr int kStagingBytes = 4 << 10;

// The codes of this many wider rows have room for one row's values, padded and aligned, and for the
// padding of the row before them.
constexpr int64_t kSpareRows = 5;

constexpr int64_t padded_width(const Grouping &grouping) {
  return grouping.cols == kNvfp4Group && grouping.codes_in_byte == 2 ? kNvfp4Group
                                                                     : padded(grouping.cols);
}

uint64_t address(auto &array) { return reinterpret_cast<uintptr_t>(array.data()); }

// Puts the scales of some groups of a row in their places. A null `from` gives zeros, which also
// follow a row's last group. Words of the layout are moved whole.
template <typename Scale>
void place_scales(std::byte *to, const Grouping &grouping, int64_t row, int64_t first,
                  int64_t count, const std::byte *from) {
  const ScaleLayout<int64_t> layout = grouping.layout;
  to += layout.index(row, first) * sizeof(Scale);
  const int64_t end = first + count == grouping.groups ? grouping.padded_groups - first : count;
  int64_t done = 0;
  if (layout.word_mask != 0) {
    constexpr size_t kWord = kScalesInWord * sizeof(Scale);
    constexpr std::array<std::byte, kWord> kZeros{};
    for (; done + kScalesInWord <= count; done += kScalesInWord) {
      std::memcpy(to + done * layout.group_stride * sizeof(Scale),
                  from == nullptr ? kZeros.data() : from + done * sizeof(Scale), kWord);
    }
  }
  for (; done < end; ++done) {
    Scale scale = 0;
    if (from != nullptr && done < count)
      std::memcpy(&scale, from + done * sizeof scale, sizeof scale);
    std::memcpy(to + layout.index(0, done) * sizeof scale, &scale, sizeof scale);
  }
}

auto *scale_placer(const Call &call) {
  return call.sizes[kScales] == 1 ? place_scales<uint8_t> : place_scales<uint32_t>;
}

class Groups {
 public:
  Groups(const GroupKernels &kernels, const Call &call, const Grouping &grouping, int64_t first_row)
      : kernels_(kernels),
        movers_(kernels.values.movers()),
        call_(call),
        grouping_(grouping),
        first_row_(first_row) {
    call_.operand_count = kCodes + 1;
  }

  // Takes some whole rows, or whole groups of one row.
  void run_block(const Region &block) {
    const int64_t width = padded_width(grouping_);
    const int64_t groups = std::max<int64_t>(divide_up(block.cols, grouping_.cols), 1);
    const int64_t stride = groups * width;
    // The padding stays from one block to the next of the same width.
    if (block.cols != std::exchange(latest_cols_, block.cols)) {
      for (int64_t row = 0; row < block.rows; ++row) pad(address(values_), row, block.cols, stride);
    }

    // Whole groups that lie end to end need no copy.
    const int halvings = grouping_.codes_in_byte - 1;
    const Region bytes{block.row, block.rows, block.col >> halvings,
                       (block.cols + halvings) >> halvings};
    const Operand codes = call_.operand_at(kCodes, bytes.row, bytes.col);
    const bool is_direct = codes.col_stride == 1 && block.cols == stride &&
                           (block.rows == 1 || codes.row_stride == bytes.cols);
    // The codes come in a burst, which would otherwise wait for their cache lines.
    for (int64_t byte = 0; is_direct && byte < bytes.rows * bytes.cols; byte += kCacheLine)
      __builtin_prefetch(pointer_to(codes) + byte, 1);
    if (block.cols > 0) compute_values(address(values_), block, stride);
    quantize(address(values_), is_direct ? codes.address : address(codes_), block.rows * groups,
             width);
    if (!is_direct && block.cols > 0) store_codes(bytes, stride >> halvings);
    store_scales({block.row, block.rows, block.col / grouping_.cols, groups});
  }

  // Rows with one scale each, which the stack cannot hold. The last few lend their codes' memory to
  // the values of the others, if it has no gaps.
  void run_wide_rows(int64_t begin, int64_t end) {
    const bool has_no_gaps = call_.operands[kCodes].col_stride == 1 && rows_continue(call_, kCodes);
    const int64_t spare =
        has_no_gaps && call_.cols < kIndexLimit / 4 ? std::max(begin, end - kSpareRows) : begin;
    const uint64_t values = (call_.operand_at(kCodes, spare, 0).address + kGroupStep + kCacheLine) &
                            -uint64_t{kCacheLine};
    for (int64_t row = begin; row < spare; ++row) {
      pad(values, 0, call_.cols, padded(call_.cols));
      compute_values(values, {row, 1, 0, call_.cols}, 0);
      quantize(values, call_.operand_at(kCodes, row, 0).address, 1, padded(call_.cols));
      store_scales({row, 1, 0, 1});
    }
    for (int64_t row = spare; row < end; ++row) run_row_twice(row);
  }

 private:
  // The end of the row is kept on the stack. The rest is computed twice: for its largest magnitude,
  // which then joins the end as one more value, and again once the scale is known.
  void run_row_twice(int64_t row) {
    const int64_t head = padded(call_.cols + 1 - kBlock);
    uint32_t largest = 0;
    for (int64_t col = 0; col < head; col += kBlock) {
      const int64_t cols = std::min(kBlock, head - col);
      compute_values(address(values_), {row, 1, col, cols}, 0);
      largest = std::max(largest, movers_.largest_magnitude(values_.data(), cols));
    }
    const Region end{row, 1, head, call_.cols - head};
    pad(address(values_), 0, end.cols, kBlock);
    compute_values(address(values_), end, 0);
    values_.back() = std::bit_cast<float>(largest);
    quantize(address(values_), address(codes_), 1, kBlock);
    store_codes(end, 0);
    store_scales({row, 1, 0, 1});

    std::array<float, kSwigluParameters> parameters;
    std::ranges::copy(call_.parameters, parameters.begin());
    std::memcpy(&parameters.back(), scales_.data(), sizeof(float));
    Call scaled = call_.part({row, 1, 0, head});
    scaled.parameters = parameters;
    run_here(kernels_.with_known_scale, scaled, kSmall, kStagingBytes);
  }

  // Zeros make up what a row of values lacks of its stride.
  static void pad(uint64_t values, int64_t row, int64_t cols, int64_t stride) {
    std::memset(pointer_to({values}) + (row * stride + cols) * sizeof(float), 0,
                (stride - cols) * sizeof(float));
  }

  void compute_values(uint64_t values, const Region &block, int64_t stride) const {
    Call part = call_.part(block);
    part.operands[kCodes] = {values, stride, 1, 0};
    part.sizes[kCodes] = sizeof(float);
    run_here(kernels_.values, part, kSmall, kStagingBytes);
  }

  // Fills `codes` and scales_.
  void quantize(uint64_t values, uint64_t codes, int64_t groups, int64_t width) {
    const std::array<Operand, 3> operands{
        {{values, width}, {codes, width / grouping_.codes_in_byte}, {address(scales_), 1}}};
    kernels_.quantize.run(operands.data(), static_cast<int32_t>(width),
                          static_cast<int32_t>(groups), &call_.parameters.back());
  }

  void store_codes(const Region &region, int64_t stride) {
    movers_.copy(call_.operand_at(kCodes, region.row, region.col), {address(codes_), stride, 1, 0},
                 {region.rows, region.cols, 1});
  }

  void store_scales(Region groups) {
    groups.row += first_row_;
    const ScaleLayout<int64_t> &layout = grouping_.layout;
    const int size = call_.sizes[kScales];
    std::byte *const scales = pointer_to(call_.operands[kScales]);
    if (layout.word_mask == 0) {
      const auto first =
          reinterpret_cast<uintptr_t>(scales + layout.index(groups.row, groups.col) * size);
      return movers_.copy({first, layout.row_stride, layout.group_stride, 0},
                          {address(scales_), groups.cols, 1, 0}, {groups.rows, groups.cols, size});
    }
    for (int64_t row = 0; row < groups.rows; ++row) {
      scale_placer(call_)(scales, grouping_, groups.row + row, groups.col, groups.cols,
                          &scales_[row * groups.cols * size]);
    }
  }

  alignas(kCacheLine) std::array<float, kBlock> values_;
  std::array<std::byte, kBlock> codes_;
  alignas(kCacheLine) std::array<std::byte, kBlock / kGroupStep * sizeof(float)> scales_;
  const GroupKernels &kernels_;
  const Movers &movers_;
  Call call_;
  const Grouping &grouping_;
  int64_t first_row_;  // of the call, among its expert's
  int64_t latest_cols_ = -1;
};

}  // namespace

void quantize_groups_on_cpu(const GroupKernels &kernels, const Call &call, const Grouping &grouping,
                            int64_t first_row, const CpuSettings &settings) {
  const int64_t block_cols = grouping.groups == 1 ? grouping.cols : kBlock;
  const int64_t block_rows =
      std::max<int64_t>(1, kBlock / (grouping.groups * padded_width(grouping)));
  const int64_t across = std::max<int64_t>(divide_up(call.cols, block_cols), 1);
  const int64_t blocks = divide_up(call.rows, block_rows) * across;
  settings.for_ranges(blocks, call.elements(), [&](int64_t first, int64_t last) {
    Groups groups(kernels, call, grouping, first_row);
    if (grouping.cols > kBlock) return groups.run_wide_rows(first, last);
    for (int64_t block = first; block < last; ++block) {
      const int64_t row = block / across * block_rows;
      const int64_t col = block % across * block_cols;
      groups.run_block(
          {row, std::min(block_rows, call.rows - row), col, std::min(block_cols, call.cols - col)});
    }
  });
}

void clear_padding_rows(const Call &call, const Grouping &grouping, bool all_are_live) {
  // One row in a tile would otherwise take longer to pad than to compute.
  if (all_are_live && grouping.layout.tile_mask != 0 && call.rows < grouping.padded_rows) {
    const int64_t row_bytes = grouping.padded_groups * call.sizes[kScales];
    std::memset(
        pointer_to(call.operands[kScales]) + (grouping.padded_rows - kRowsInScaleTile) * row_bytes,
        0, kRowsInScaleTile * row_bytes);
    return;
  }
  for (int64_t expert = 0; expert < call.batches && call.rows < grouping.padded_rows; ++expert) {
    for (int64_t row = call.rows; row < grouping.padded_rows; ++row) {
      scale_placer(call)(pointer_to(call.operand_at(kScales, 0, 0, expert)), grouping, row, 0,
                         grouping.groups, nullptr);
    }
  }
}

}  // namespace sluice
