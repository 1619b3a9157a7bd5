// The way for a short call on dense tensors, which full validation and planning would take as long
// as. It refuses nothing: whatever is not plainly valid takes the usual way.
#pragma once

#include "runtime/cpu/settings.h"
#include "runtime/cpu/tiles.h"
#include "runtime/validate.h"

namespace sluice {

template <size_t Inputs, size_t Outputs>
class ShortCall {
 public:
  // The first view's elements have `size` bytes.
  explicit ShortCall(int size) : size_(size) {}

  // Whether the views are dense, alike and too short to share among threads, and each output is
  // either one of the inputs or apart from all else.
  [[gnu::always_inline]] bool accept(const Views<Inputs, Outputs> &views) {
    const sluice_input &first = *views.inputs[0];
    count_ = first.cols;
    if (count_ - 1 >= kTaskElements) [[unlikely]]
      return false;
    if (first.rows != 1) [[unlikely]] {
      if (first.rows < 1 || first.rows > kTaskElements) return false;
      count_ *= first.rows;
      const auto has_no_gaps = [&](size_t, const auto &view) {
        return view.row_stride == first.cols;
      };
      if (count_ > kTaskElements || !views.all(has_no_gaps)) return false;
    }
    const auto place = [&](size_t i, const auto &view) __attribute__((always_inline)) {
      const auto data = reinterpret_cast<uintptr_t>(view.data);
      operands_[i].address = data + view.offset * size_;
      operands_[i].row_stride = 0;
      // Small values rule out null data, negative fields and overflow.
      return dtype_code(view) == dtype_code(first) && view.rows == first.rows &&
             view.cols == first.cols && view.col_stride == 1 &&
             ((data - 1) | view.offset | view.row_stride) >> 56 == 0;
    };
    if (!views.all(place)) [[unlikely]]
      return false;

    const uint64_t reach = row_bytes() - 1;
#pragma GCC unroll 4
    for (size_t out = Inputs; out < kCount; ++out) {
#pragma GCC unroll 8
      for (size_t i = 0; i < out; ++i) {
        const uint64_t distance = operands_[out].address - operands_[i].address;
        if (distance + reach <= 2 * reach && (distance != 0 || i >= Inputs)) [[unlikely]]
          return false;
      }
    }
    return true;
  }

  [[nodiscard]] uint64_t row_bytes() const { return count_ * size_; }

  [[gnu::always_inline]] void run(const Op &op, const CpuVariants &variants, size_t target,
                                  std::span<const float> parameters) const {
    const auto is_whole = [&](const CpuKernel &kernel) {
      return (count_ & (kernel.tile - 1)) == 0;
    };
    const auto count = static_cast<int32_t>(count_);
    const auto size = static_cast<int>(size_);
    const CpuKernel *kernel = &variants[kDense][kSmall];
    if (!is_whole(*kernel) && is_short_row(count, size)) kernel = &variants[kDense][kEdge];
    if (is_whole(*kernel) && row_bytes() < kLongRowBytes) [[likely]] {
      kernel->run(operands_.data(), count, 1, parameters.data());
    } else {
      run_in_pieces({op, variants, target}, operands_.data(), count, size, parameters);
    }
  }

 private:
  static constexpr int kCount = Inputs + Outputs;

  [[gnu::noinline]] static void run_in_pieces(const CpuOp &op, const Operand *operands,
                                              int64_t count, int size,
                                              std::span<const float> parameters) {
    Call call;
    call.batches = call.rows = 1;
    call.cols = count;
    call.inputs = Inputs;
    call.operand_count = kCount;
    call.parameters = parameters;
    for (int i = 0; i < kCount; ++i) {
      call.operands[i] = {operands[i].address, 0, 1, 0};
      call.sizes[i] = size;
    }
    run_tiles(op, kDense, call, kSmall);
  }

  std::array<Operand, kCount> operands_;  // with only the fields that a dense kernel reads
  uint64_t size_, count_;
};

}  // namespace sluice
