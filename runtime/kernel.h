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

// As generators/ops.def explains them. On a CPU a summing kernel adds to doubles, and a row_summing
// one stores its terms, for the runtime to add up.
enum class OpKind : uint8_t { elementwise, mixed, summing, row_summing, grouping, blocks };

constexpr bool sums(OpKind kind) { return kind == OpKind::summing || kind == OpKind::row_summing; }
constexpr bool has_groups(OpKind kind) {
  return kind == OpKind::grouping || kind == OpKind::blocks;
}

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
// A CPU pads a group of values to a multiple of this, unless it is one of NVFP4's.
inline constexpr int kGroupStep = 32;
inline constexpr int kNvfp4Group = 16;

using CpuRoles = std::array<CpuKernel, kRoleCount>;
using CpuVariants = std::array<CpuRoles, kMaxLayouts>;
using CpuKernels = std::array<CpuVariants, kTypeSlots>;  // by Call::type_index

inline constexpr int kMaxOperands = 8;
inline constexpr int kWeightsOperand = 2;  // of an op that has them
// A gating's, and then a given scale, or whether computed ones are powers of two.
inline constexpr int kSwigluParameters = 5;
inline constexpr int kMaxParameters = 64;  // a lookup table

using Operands = std::array<Operand, kMaxOperands>;

// clang-format off
#define SLUICE_DEVICE_INTEGERS(X)                                                                  \
  X(cols) X(rows)                                                                                  \
  X(present)   /* a bit for each operand that the call has */                                      \
  X(first_row) /* of the launch, among its expert's */                                             \
  /* How many threads share the columns and the rows of a sum, or the columns of a group. */       \
  X(col_threads) X(col_threads_log2) X(row_threads)                                                \
  X(continues) /* a partial sum adds to the one already there */                                   \
  /* The fields of a Grouping, for this launch's part of the rows. */                              \
  X(group_cols) X(groups) X(padded_groups)                                                         \
  X(scale_row_stride) X(scale_group_stride) X(tile_mask) X(word_mask)                              \
  X(unused)
// clang-format on

// A device kernel's one by-value argument. On OpenCL the buffers follow it, and an operand's
// address counts bytes from the start of its buffer. The op's own operands are followed by its
// computed scales, its given scale and its counts, where it can take them.
struct DeviceArguments {
  Operands operands;
#define SLUICE_FIELD(name) int32_t name;
  SLUICE_DEVICE_INTEGERS(SLUICE_FIELD)
#undef SLUICE_FIELD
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
