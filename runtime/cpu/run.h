#pragma once

#include "runtime/call.h"
#include "runtime/cpu/movers.h"
#include "runtime/cpu/settings.h"
#include "runtime/op.h"

namespace sluice {

// An op with its kernels for one target and type.
struct CpuOp {
  const Op &op;
  const CpuVariants &variants;
  size_t target;  // in kCpuTargets

  [[nodiscard]] const Movers &movers() const { return movers_for(kCpuTargets[target]); }
};

// A row of at least this many bytes repays starting its tiles on a cache line.
inline constexpr int64_t kLongRowBytes = 4096;

// One of fewer elements than this is quicker in narrow tiles than in two calls.
inline constexpr int64_t kShortRow = 256;

inline std::byte *pointer_to(const Operand &operand) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): operands are addresses for every back end
  return reinterpret_cast<std::byte *>(static_cast<uintptr_t>(operand.address));
}

void run_on_cpu(CpuOp op, const Call &call, const CpuSettings &settings,
                uint64_t streaming_threshold);

// Runs part of a call's first batch, on this thread and through the cache. It leaves the caller
// 16 KiB of the 32 KiB of stack that a call may use.
void run_region(CpuOp op, const Call &call, const Region &region);

// Runs a short, dense call if one kernel can take it whole. Planning anything more takes as long as
// such a call does.
template <size_t Count>
[[gnu::always_inline]] inline bool run_if_small(CpuOp op, const Call &call) {
  const CpuRoles &dense = op.variants[kDense];
  const bool is_ragged = (call.cols & (dense[kSmall].tile - 1)) != 0;
  const CpuKernel &kernel = dense[is_ragged && call.cols < kShortRow ? kEdge : kSmall];
  bool fits = call.rows == 1 && call.cols * call.sizes[0] < kLongRowBytes &&
              (call.cols & (kernel.tile - 1)) == 0;
  for (size_t i = 0; i < Count; ++i) fits = fits && call.operands[i].col_stride == 1;
  if (fits)
    kernel.run(call.operands.data(), static_cast<int32_t>(call.cols), 1, call.parameters.data());
  return fits;
}

}  // namespace sluice
