// The contract between generated kernels and the runtime.
#pragma once

#include <array>
#include <cstddef>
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
  bool streams;         // its outputs bypass the cache, and their rows must start on a cache line
};

// Among an op's layouts, as generators/ops.def lists them after the dense one.
using Layout = size_t;
inline constexpr Layout kDense = 0;
inline constexpr size_t kMaxLayouts = 3;

enum Role : uint8_t {
  kSmall,   // wide tiles, for a call whose outputs are under kMediumBytes
  kMedium,  // the same, from there to the streaming threshold
  kLarge,   // and beyond; only these may stream
  kEdge,    // one register at a time, or part of one where the target has masks
  kRoleCount,
};

inline constexpr int64_t kMediumBytes = 256 << 10;
inline constexpr int kCacheLine = 64;
inline constexpr int kElementTypeCount = 3;
inline constexpr int kFastF32 = kElementTypeCount;  // follows the types in CpuKernels
inline constexpr int kTypeSlots = kFastF32 + 1;
inline constexpr int kSmallestGroup = 32;  // a multiple of the tile of any kernel that reduces rows

using CpuRoles = std::array<CpuKernel, kRoleCount>;
using CpuVariants = std::array<CpuRoles, kMaxLayouts>;
using CpuKernels = std::array<CpuVariants, kTypeSlots>;  // by Call::type_index

inline constexpr int kMaxOperands = 6;
inline constexpr int kMaxParameters = 64;  // a lookup table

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

// A wide kernel needs aligned rows. If it sums or reduces, they must be whole vectors too.
enum DeviceVariant : uint8_t {
  kWide,          // every column stride is 1, but any of several inputs may be broadcast
  kWideLarge,     // the same, from kLargeOnDevice elements
  kStrided,       // any strides
  kWideInLayout,  // wide, in the op's other layout
  kLongRows,      // wide, for a group that is too long for one block to hold in registers
  kLongRowsInLayout,
  kWideOnCpu,  // OpenCL only: these take the place of the first two on a CPU
  kWideLargeOnCpu,
  kDeviceVariantCount,
};

inline constexpr int kWideBytes = 16;
inline constexpr int64_t kLargeOnDevice = 1 << 20;
inline constexpr int kFp8Architecture = 89;  // the first of NVIDIA's that converts to FP8

// It is launched with one row of threads for each row, and `threads` for each `tile` columns.
struct DeviceKernel {
  const char *name;  // null where the back end has no such variant
  int32_t tile, threads;
  int32_t block_threads;
  int32_t alignment;  // in bytes, of the start of each row
};

struct DeviceOp {
  const char *source;      // PTX or OpenCL C; null for an op that only CPUs use
  const char *fp8_source;  // PTX for kFp8Architecture, if that has instructions for the op
  std::array<std::array<DeviceKernel, kDeviceVariantCount>, kElementTypeCount> kernels;
};

// On x86, as CPUID gives them. On Arm they are MIDR's implementer and part. Both are 0 if unknown.
struct CpuModel {
  uint32_t family, model;

  bool operator==(const CpuModel &) const = default;
};

// One tuning of one target, with some of its extensions.
struct CpuTargetInfo {
  const char *name;
  const char *halide_target;  // names the features that the CPU must have
  uint64_t streaming_threshold;
  const char *tuning;
  CpuModel measured_on;
};

}  // namespace sluice
