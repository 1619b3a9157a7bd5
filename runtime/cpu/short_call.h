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
  // Whether the views are dense, too short to share among threads, and each output is either one of
  // the inputs or apart from all else. `expect` is that of validate().
  [[gnu::always_inline]] bool accept(const Views<Inputs, Outputs> &views, auto expect) {
    const uint64_t rows = views.inputs[0]->rows;
    const uint64_t cols = views.inputs[0]->cols;
    if (((rows - 1) | (cols - 1)) >= kTaskElements) return false;
    count_ = static_cast<int64_t>(rows * cols);
    if (count_ > kTaskElements) return false;

    const auto place = [&](size_t i, const auto &view) __attribute__((always_inline)) {
      constexpr auto kNotPlain = SLUICE_ERROR_OVERLAP;  // any failure serves
      const auto data = reinterpret_cast<uintptr_t>(view.data);
      // No sign bit is set, the data is not null, and nothing here can overflow.
      const uint64_t large = (data - 1) | view.offset | view.row_stride;
      if (!validation::is_known(dtype_of(view)) || expect(i, view) != SLUICE_OK ||
          view.col_stride != 1 || large >> 56 != 0 ||
          (rows > 1 && view.row_stride != static_cast<int64_t>(cols))) {
        return kNotPlain;
      }
      const int size = sizes_[i] = validation::element_size(view.dtype);
      const uint64_t begin = data + view.offset * size;
      operands_[i] = {begin, 0, 1, 0};
      for (size_t other = 0; i >= Inputs && other < i; ++other) {
        const uint64_t others = operands_[other].address;
        if (others - begin >= static_cast<uint64_t>(count_ * size) &&
            begin - others >= static_cast<uint64_t>(count_ * sizes_[other])) {
          continue;
        }
        if (others != begin || other >= Inputs || sizes_[other] != size) return kNotPlain;
      }
      return SLUICE_OK;
    };
    return views.each(place) == SLUICE_OK;
  }

  [[nodiscard]] int64_t output_bytes() const { return count_ * sizes_[Inputs] * int64_t{Outputs}; }

  [[gnu::always_inline]] void run(const CpuOp &op, std::span<const float> parameters) const {
    const CpuRoles &dense = op.variants[kDense];
    const bool is_ragged = (count_ & (dense[kSmall].tile - 1)) != 0;
    const CpuKernel &kernel = dense[is_ragged && count_ < kShortRow ? kEdge : kSmall];
    const bool needs_head =
        count_ * sizes_[Inputs] >= kLongRowBytes && operands_[Inputs].address % kCacheLine != 0;
    if ((count_ & (kernel.tile - 1)) == 0 && !needs_head) {
      kernel.run(operands_.data(), static_cast<int32_t>(count_), 1, parameters.data());
      return;
    }
    Call call;
    call.batches = call.rows = 1;
    call.cols = count_;
    call.inputs = Inputs;
    call.operand_count = kCount;
    call.parameters = parameters;
    for (size_t i = 0; i < kCount; ++i) {
      call.operands[i] = {operands_[i].address, 0, 1, 0};
      call.sizes[i] = sizes_[i];
    }
    run_tiles(op, kDense, call, kSmall);
  }

 private:
  static constexpr size_t kCount = Inputs + Outputs;

  std::array<Operand, kCount> operands_;
  std::array<int, kCount> sizes_;
  int64_t count_;
};

}  // namespace sluice
