#include "runtime/cpu/row_sums.h"

#include <cstring>

namespace sluice {
namespace {

constexpr int64_t kTerms = 3072;  // that stay in the first-level cache until they are added up
constexpr int kStagingBytes = 6 << 10;

}  // namespace

void sum_rows_on_cpu(const CpuOp &op, const Call &call, const CpuSettings &settings, Role role) {
  const int sums = call.operand_count - 1;
  const int64_t pitch = std::clamp<int64_t>(padded(call.cols), kGroupStep, kTerms);
  const auto total = op.movers().total;
  settings.for_ranges(call.rows, call.elements(), [&](int64_t begin, int64_t end) {
    alignas(kCacheLine) std::array<float, kTerms> terms;
    std::array<double, kTerms / kGroupStep> totals;
    for (int64_t row = begin; row < end; row += kTerms / pitch) {
      const int64_t rows = std::min(kTerms / pitch, end - row);
      std::fill_n(totals.begin(), rows, 0.0);
      for (int64_t col = 0; col < call.cols; col += kTerms) {
        const int64_t cols = std::min(kTerms, call.cols - col);
        for (int64_t i = 0; i < rows && cols < padded(cols); ++i)
          std::fill_n(&terms[i * pitch + padded(cols) - kGroupStep], kGroupStep, 0.0F);
        Call part = call.part({row, rows, col, cols});
        part.operands[sums] = {reinterpret_cast<uintptr_t>(terms.data()), pitch, 1, 0};
        run_here(op, part, role, kStagingBytes);
        for (int64_t i = 0; i < rows; ++i) totals[i] += total(&terms[i * pitch], padded(cols));
      }
      for (int64_t i = 0; i < rows; ++i) {
        const auto sum = static_cast<float>(totals[i]);
        std::memcpy(pointer_to(call.operand_at(sums, row + i, 0)), &sum, sizeof sum);
      }
    }
  });
}

}  // namespace sluice
