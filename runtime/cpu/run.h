#pragma once

#include <cstddef>

#include "runtime/call.h"

namespace sluice {

// A row of at least this many bytes repays starting its tiles on a cache line.
inline constexpr int64_t kLongRowBytes = 4096;

// Covers a call with the kernels of one op, type and target, on the calling thread.
void run_on_cpu(const CpuVariants &variants, const Call &call, size_t streaming_threshold);

// The kernel that can take the whole of a short, dense call, if there is one. Planning anything
// more takes as long as such a call does.
template <size_t Count>
[[gnu::always_inline]] inline KernelFunction *single_kernel(const CpuRoles &dense,
                                                            const Call &call) {
  const CpuKernel &kernel = dense[call.cols < dense[kBody].tile ? kEdge : kBody];
  bool fits = call.rows == 1 && call.cols * call.element_size < kLongRowBytes &&
              (call.cols & (kernel.tile - 1)) == 0;
  for (size_t i = 0; i < Count; ++i) fits = fits && call.operands[i].col_stride == 1;
  return fits ? kernel.run : nullptr;
}

}  // namespace sluice
