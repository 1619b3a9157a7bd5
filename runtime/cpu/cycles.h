// Regroups the rows of a learnable op into batches that are long enough to repay a kernel's call.
#pragma once

#include <algorithm>

#include "runtime/beta.h"
#include "runtime/cpu/op.h"

namespace sluice {

inline constexpr int64_t kCycleElements = 1024;
inline constexpr int64_t kMostRepeatedBetas = 256;

// How many times over a cycle holds the `rows` after which the betas start again.
constexpr int64_t periods_in_cycle(int64_t rows, int64_t cols) {
  constexpr int64_t kTile = 128;  // not a kernel's own, since tuning must change no sum
  const int64_t period = rows * cols;
  if (period % kTile == 0 || period > kCycleElements / 2) return 1;
  const int64_t capacity =
      std::min(kCycleElements, rows == 1 ? INT64_MAX : kMostRepeatedBetas * cols);
  return std::max<int64_t>(rows_that_fill(capacity, period, kTile), 1);
}

class Cycles {
 public:
  // With a beta for each row, `rows` is a multiple of the call's.
  Cycles(const Call &call, int64_t rows) : call_(call), all_rows_(call.batches * call.rows) {
    call_.rows = std::min(rows, all_rows_);
    for (int i = 0; i < std::min<int>(call.operand_count, kDbeta); ++i)
      call_.operands[i].batch_stride = i == kBeta ? 0 : call.operands[i].row_stride * call_.rows;
    if (call.operands[kBeta].row_stride == 0 || call_.rows == call.rows) return;
    for (int64_t row = 0; row < call_.rows; ++row) {
      if (row >= call.rows)
        betas_[row] = betas_[row - call.rows];
      else
        std::memcpy(&betas_[row], pointer_to(call.operand_at(kBeta, row, 0)), sizeof(float));
    }
    call_.operands[kBeta] = {reinterpret_cast<uintptr_t>(betas_.data()), 1, 0, 0};
  }
  Cycles(const Cycles &) = delete;
  Cycles &operator=(const Cycles &) = delete;

  [[nodiscard]] int64_t rows() const { return call_.rows; }
  [[nodiscard]] int64_t count() const { return divide_up(all_rows_, call_.rows); }

  // Calls `visit(call)` with the whole cycles of a range as its batches, then with a last short
  // one.
  void for_each(int64_t begin, int64_t end, auto visit) const {
    const int64_t whole = std::min(end, all_rows_ / call_.rows);
    const auto visit_from = [&](int64_t first, int64_t batches, int64_t rows) {
      Call part = call_.part({0, rows, 0, call_.cols}, first, batches);
      visit(part);
    };
    if (begin < whole) visit_from(begin, whole - begin, call_.rows);
    if (whole < end && begin < end) visit_from(whole, 1, all_rows_ % call_.rows);
  }

 private:
  Call call_;
  int64_t all_rows_;
  std::array<float, kMostRepeatedBetas> betas_;
};

}  // namespace sluice
