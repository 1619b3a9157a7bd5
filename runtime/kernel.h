// The contract between generated kernels and the runtime.
#pragma once

#include <array>
#include <cstdint>

namespace sluice {

struct Operand {
  uint64_t address;                // of the first element
  int64_t row_stride, col_stride;  // in elements
};

// Every index into an operand must stay below this: Halide's arithmetic is 32-bit.
inline constexpr int64_t kIndexLimit = int64_t{1} << 30;

using KernelFunction = int(const Operand *operands, int32_t cols, int32_t rows,
                           const float *parameters);

struct CpuKernel {
  KernelFunction *run;  // null where the target has no such variant
  int32_t tile;         // cols must be a multiple of this power of two
};

enum Variant : uint8_t {
  kDense,                 // every column stride is 1
  kDenseStreaming,        // and outputs bypass the cache; their rows start on a cache line
  kInterleaved,           // as kDense, but the first two inputs have column stride 2
  kInterleavedStreaming,  // as kDenseStreaming, likewise
  kEdge,                  // as kDense, for any width, through masked accesses
  kVariantCount,
};

inline constexpr int kCacheLine = 64;
inline constexpr int kLargestTile = 256;
inline constexpr int kElementTypeCount = 3;

using CpuVariants = std::array<CpuKernel, kVariantCount>;
using CpuKernels = std::array<CpuVariants, kElementTypeCount>;  // by sluice_dtype - 1

struct CpuTargetInfo {
  const char *name;
  const char *halide_target;  // names the features that the CPU must have
};

}  // namespace sluice
