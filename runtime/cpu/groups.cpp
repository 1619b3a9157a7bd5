#include "runtime/cpu/groups.h"

#include <algorithm>
#include <bit>

#include "runtime/cpu/staging.h"
#include "runtime/quantized.h"

namespace sluice {
namespace {

constexpr int64_t kBlock = 2048;  // values that stay in the first-level cache between the kernels
constexpr int64_t kWidestRow = 3072;  // whose values the stack can hold

constexpr int64_t padded(int64_t cols) { return divide_up(cols, kSmallestGroup) * kSmallestGroup; }

uint64_t address(auto &array) { return reinterpret_cast<uintptr_t>(array.data()); }

// Works on blocks: some whole rows, or whole groups of one row.
class Groups {
 public:
  Groups(const GroupKernels &kernels, const Call &call, int64_t width)
      : kernels_(kernels), call_(call), width_(width) {
    call_.operand_count = kCodes + 1;
  }

  void run(const Region &block) {
    if (width_ > kWidestRow) return run_wide_row(block.row);
    const int64_t padded_width = padded(width_);
    const int64_t groups = divide_up(block.cols, width_);
    compute_values(block, groups * padded_width);
    // Whole groups that lie end to end need no copy.
    const Operand codes = call_.operand_at(kCodes, block.row, block.col);
    const bool is_direct = groups * padded_width == block.cols && codes.col_stride == 1 &&
                           (block.rows == 1 || codes.row_stride == block.cols);
    quantize(block.rows * groups, padded_width, is_direct ? codes.address : address(codes_));
    for (int64_t row = 0; row < block.rows; ++row) {
      if (!is_direct)
        store(kCodes, block.row + row, block.col, &codes_[row * groups * padded_width], block.cols);
      store(kScales, block.row + row, block.col / width_, &scales_[row * groups], groups);
    }
  }

 private:
  // The end of the row is kept on the stack. The rest is computed twice: for its largest magnitude,
  // which then joins the end as one more value, and again once the scale is known.
  void run_wide_row(int64_t row) {
    const int64_t head = padded(call_.cols + 1 - kWidestRow);
    uint32_t largest = 0;
    for (int64_t col = 0; col < head; col += kBlock) {
      const int64_t cols = std::min(kBlock, head - col);
      compute_values({row, 1, col, cols}, cols);
      largest = std::max(largest, kernels_.values.movers().largest_magnitude(values_.data(), cols));
    }
    compute_values({row, 1, head, call_.cols - head}, kWidestRow);
    values_.back() = std::bit_cast<float>(largest);
    quantize(1, kWidestRow, address(codes_));
    store(kCodes, row, head, codes_.data(), call_.cols - head);
    store(kScales, row, 0, scales_.data(), 1);

    QuantizedParameters parameters;
    std::ranges::copy(call_.parameters, parameters.begin());
    parameters.back() = scales_[0];
    Call scaled = call_;
    scaled.parameters = parameters;
    run_region(kernels_.with_known_scale, scaled, {row, 1, 0, head});
  }

  // Fills `stride` of values_ for each row. Zeros make up what is missing.
  void compute_values(const Region &block, int64_t stride) {
    Call inputs = call_;
    inputs.operands = call_.operands_at(block.row, block.col);
    inputs.operands[kCodes] = {address(values_), stride, 1, 0};
    inputs.sizes[kCodes] = sizeof(float);
    run_region(kernels_.values, inputs, {0, block.rows, 0, block.cols});
    for (int64_t row = 0; row < block.rows && block.cols < stride; ++row) {
      std::fill_n(&values_[row * stride + block.cols], stride - block.cols, 0.0F);
    }
  }

  // Fills `codes` and scales_ from values_.
  void quantize(int64_t groups, int64_t width, uint64_t codes) {
    const std::array<Operand, 3> operands{
        {{address(values_), width, 1, 0}, {codes, width, 1, 0}, {address(scales_), 1, 0, 0}}};
    kernels_.quantize.run(operands.data(), static_cast<int32_t>(width),
                          static_cast<int32_t>(groups), &call_.parameters.back());
  }

  void store(int operand, int64_t row, int64_t col, void *from, int64_t count) const {
    const Operand to = call_.operand_at(operand, row, col);
    copy({pointer_to(to), to.col_stride}, {static_cast<std::byte *>(from), 1}, count,
         call_.sizes[operand]);
  }

  alignas(kCacheLine) std::array<float, kWidestRow> values_;
  std::array<std::byte, kWidestRow> codes_;
  std::array<float, kBlock / kSmallestGroup> scales_;
  const GroupKernels &kernels_;
  Call call_;
  int64_t width_;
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
    for (int64_t block = begin; block < end; ++block) {
      const int64_t row = block / across * block_rows;
      const int64_t col = block % across * block_cols;
      groups.run(
          {row, std::min(block_rows, call.rows - row), col, std::min(block_cols, call.cols - col)});
    }
  });
}

}  // namespace sluice
