// The rows that a call's experts use, and how threads share them.
#pragma once

#include <cstring>

#include "runtime/cpu/op.h"
#include "runtime/cpu/settings.h"

namespace sluice {

struct LiveRows {
  const Operand *counts;  // with a batch for each expert; null if there is one, with all its rows
  int64_t rows;           // of each expert

  [[nodiscard]] bool are_valid(int64_t experts) const {
    if (counts->batch_stride == 0) experts = std::min<int64_t>(experts, 1);
    for (int64_t expert = 0; expert < experts; ++expert) {
      if (stored(expert) != of(expert)) return false;
    }
    return true;
  }

  // Clamped, so that even a count that changes during the call stays within the tensors.
  [[nodiscard]] int64_t of(int64_t expert) const {
    return counts == nullptr ? rows : std::clamp<int64_t>(stored(expert), 0, rows);
  }

  [[nodiscard]] int64_t in_all(int64_t experts) const {
    int64_t total = 0;
    for (int64_t expert = 0; expert < experts; ++expert) total += of(expert);
    return total;
  }

  // Calls `task(expert, begin, end, settings)` for runs of live rows. Each thread gets as many as
  // the others, whichever experts they belong to.
  void for_each(const Call &call, const CpuSettings &settings, const auto &task) const {
    if (counts == nullptr) return task(0, 0, rows, settings);
    const int64_t total = in_all(call.batches);
    if (total == 0) return;
    const CpuSettings alone;
    settings.for_ranges(total, total * call.cols, [&](int64_t begin, int64_t end) {
      for (int64_t expert = 0; expert < call.batches && end > 0; ++expert) {
        const int64_t count = of(expert);
        const int64_t first = std::max<int64_t>(begin, 0);
        if (first < count) task(expert, first, std::min(end, count), alone);
        begin -= count;
        end -= count;
      }
    });
  }

 private:
  [[nodiscard]] int32_t stored(int64_t expert) const {
    int32_t count = 0;
    std::memcpy(&count, pointer_to(*counts) + expert * counts->batch_stride * sizeof count,
                sizeof count);
    return count;
  }
};

}  // namespace sluice
