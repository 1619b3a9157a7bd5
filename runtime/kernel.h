// The contract between generated kernels and the runtime.
#pragma once

#include <array>
#include <cstdint>

namespace sluice {

struct Operand {
  uint64_t address;                // of the first element
  int64_t row_stride, col_stride;  // in elements
  int64_t batch_stride;            // likewise; only device kernels step it themselves
};

// Every index into an operand must stay below this: Halide's arithmetic is 32-bit.
inline constexpr int64_t kIndexLimit = int64_t{1} << 30;

using KernelFunction = int(const Operand *operands, int32_t cols, int32_t rows,
                           const float *parameters);

struct CpuKernel {
  KernelFunction *run;  // null where the target has no such variant
  int32_t tile;         // cols must be a multiple of this power of two
};

enum Layout : uint8_t {
  kDense,    // every column stride is 1
  kSpecial,  // the column strides are the op's special_strides
  kLayoutCount,
};

enum Role : uint8_t {
  kBody,       // wide tiles
  kStreaming,  // the same, with outputs that bypass the cache; their rows start on a cache line
  kEdge,       // one register at a time, or part of one where the target has masks
  kRoleCount,
};

inline constexpr int kCacheLine = 64;
inline constexpr int kElementTypeCount = 3;
inline constexpr int kFastF32 = kElementTypeCount;

using CpuRoles = std::array<CpuKernel, kRoleCount>;
using CpuVariants = std::array<CpuRoles, kLayoutCount>;
using CpuKernels = std::array<CpuVariants, kFastF32 + 1>;  // by sluice_dtype - 1, then fast f32

inline constexpr int kMaxOperands = 6;
inline constexpr int kMaxParameters = 4;

using Operands = std::array<Operand, kMaxOperands>;

// A device kernel's one by-value argument. On OpenCL the buffers follow it, and an operand's
// address counts bytes from the start of its buffer.
struct DeviceArguments {
  Operands operands;
  int32_t cols, rows;
  // For a kernel that sums: how many threads share the columns and the rows, each keeping one
  // partial sum, and whether it adds to the one already there.
  int32_t col_threads, row_threads, continues, unused;
  std::array<float, kMaxParameters> parameters;
};

enum DeviceVariant : uint8_t {
  kWide,       // every column stride is 1, and rows start on a multiple of kWideBytes
  kStrided,    // any strides
  kWideOnCpu,  // OpenCL only: takes the place of kWide on a CPU, and needs no alignment
  kDeviceVariantCount,
};

inline constexpr int kWideBytes = 16;

// It is launched with one row of threads for each row, and `threads` for each `tile` columns.
struct DeviceKernel {
  const char *name;  // null where the back end has no such variant
  int32_t tile, threads;
  int32_t block_threads;
};

struct DeviceOp {
  const char *source;  // PTX or OpenCL C
  std::array<std::array<DeviceKernel, kDeviceVariantCount>, kElementTypeCount> kernels;
};

struct CpuTargetInfo {
  const char *name;
  const char *halide_target;  // names the features that the CPU must have
};

}  // namespace sluice
