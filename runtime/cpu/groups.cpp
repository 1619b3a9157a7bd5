#include "runtime/cpu/groups.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/quantized.h"
#include "runtime/reshape.h"

namespace sluice {
namespace {

constexpr int64_t kBlock = 2048;  // values that stay in the first-level cache between the kernels
constexpr int64_t kWidestRow = 3072;  // whose values the stack can hold

constexpr int kStagingBytes = 4 << 10;

// The codes of this many wider rows have room for one row's values, padded and aligned, and for the
// padding of the row before them.
constexpr int64_t kSpareRows = 5;

constexpr int64_t padded(int64_t cols) { return divide_up(cols, kSmallestGroup) * kSmallestGroup; }

uint64_t address(auto &array) { return reinterpret_cast<uintptr_t>(array.data()); }

class Groups {
 public:
  Groups(const GroupKernels &kernels, const Call &call, int64_t width)
      : kernels_(kernels), movers_(kernels.values.movers()), call_(call), width_(width) {
    call_.operand_count = kCodes + 1;
  }

  // Takes some whole rows, or whole groups of one row.
  void run_block(const Region &block) {
    const int64_t padded_width = padded(width_);
    const int64_t groups = divide_up(block.cols, width_);
    const int64_t stride = groups * padded_width;
    // The padding stays from one block to the next of the same width.
    if (block.cols != std::exchange(latest_cols_, block.cols)) {
      for (int64_t row = 0; row < block.rows; ++row) pad(address(values_), row, block.cols, stride);
    }
    compute_values(address(values_), block, stride);

    // Whole groups that lie end to end need no copy.
    const Operand codes = call_.operand_at(kCodes, block.row, block.col);
    const bool is_direct = codes.col_stride == 1 && block.cols == stride &&
                           (block.rows == 1 || codes.row_stride == stride);
    quantize(address(values_), is_direct ? codes.address : address(codes_), block.rows * groups,
             padded_width);
    if (!is_direct) store(kCodes, block, address(codes_), stride);
    store(kScales, {block.row, block.rows, block.col / width_, groups}, address(scales_), groups);
  }

  // Rows with one scale each, which the stack cannot hold. The last few lend their codes' memory to
  // the values of the others, if it has no gaps.
  void run_wide_rows(int64_t begin, int64_t end) {
    const bool has_no_gaps = call_.operands[kCodes].col_stride == 1 && rows_continue(call_, kCodes);
    const int64_t spare =
        has_no_gaps && call_.cols < kIndexLimit / 4 ? std::max(begin, end - kSpareRows) : begin;
    const uint64_t values =
        (call_.operand_at(kCodes, spare, 0).address + kSmallestGroup + kCacheLine) &
        -uint64_t{kCacheLine};
    for (int64_t row = begin; row < spare; ++row) {
      pad(values, 0, call_.cols, padded(call_.cols));
      compute_values(values, {row, 1, 0, call_.cols}, 0);
      quantize(values, call_.operand_at(kCodes, row, 0).address, 1, padded(call_.cols));
      store(kScales, {row, 1, 0, 1}, address(scales_), 0);
    }
    for (int64_t row = spare; row < end; ++row) run_row_twice(row);
  }

 private:
  // The end of the row is kept on the stack. The rest is computed twice: for its largest magnitude,
  // which then joins the end as one more value, and again once the scale is known.
  void run_row_twice(int64_t row) {
    const int64_t head = padded(call_.cols + 1 - kWidestRow);
    uint32_t largest = 0;
    for (int64_t col = 0; col < head; col += kWidestRow) {
      const int64_t cols = std::min(kWidestRow, head - col);
      compute_values(address(values_), {row, 1, col, cols}, 0);
      largest = std::max(largest, movers_.largest_magnitude(values_.data(), cols));
    }
    const Region end{row, 1, head, call_.cols - head};
    pad(address(values_), 0, end.cols, kWidestRow);
    compute_values(address(values_), end, 0);
    values_.back() = std::bit_cast<float>(largest);
    quantize(address(values_), address(codes_), 1, kWidestRow);
    store(kCodes, end, address(codes_), 0);
    store(kScales, {row, 1, 0, 1}, address(scales_), 0);

    QuantizedParameters parameters;
    std::ranges::copy(call_.parameters, parameters.begin());
    parameters.back() = scales_[0];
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
        {{values, width, 1, 0}, {codes, width, 1, 0}, {address(scales_), 1, 0, 0}}};
    kernels_.quantize.run(operands.data(), static_cast<int32_t>(width),
                          static_cast<int32_t>(groups), &call_.parameters.back());
  }

  void store(int operand, const Region &region, uint64_t from, int64_t stride) const {
    movers_.copy(call_.operand_at(operand, region.row, region.col), {from, stride, 1, 0},
                 {region.rows, region.cols, call_.sizes[operand]});
  }

  alignas(kCacheLine) std::array<float, kWidestRow> values_;
  std::array<std::byte, kWidestRow> codes_;
  std::array<float, kBlock / kSmallestGroup> scales_;
  const GroupKernels &kernels_;
  const Movers &movers_;
  Call call_;
  int64_t width_;
  int64_t latest_cols_ = 0;
};

}  // namespace

void quantize_groups_on_cpu(const GroupKernels &kernels, const Call &call, int64_t width,
                            const CpuSettings &settings) {
  const int64_t padded_cols = divide_up(call.cols, width) * padded(width);
  const int64_t block_cols = width >= call.cols ? call.cols : kBlock;
  const int64_t block_rows = std::max<int64_t>(1, kBlock / padded_cols);
  const int64_t across = divide_up(call.cols, block_cols);
  const int64_t blocks = divide_up(call.rows, block_rows) * across;
  settings.for_ranges(blocks, call.elements(), [&](int64_t begin, int64_t end) {
    Groups groups(kernels, call, width);
    if (width > kWidestRow) return groups.run_wide_rows(begin, end);
    for (int64_t block = begin; block < end; ++block) {
      const int64_t row = block / across * block_rows;
      const int64_t col = block % across * block_cols;
      groups.run_block(
          {row, std::min(block_rows, call.rows - row), col, std::min(block_cols, call.cols - col)});
    }
  });
}

}  // namespace sluice
