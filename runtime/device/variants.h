// Which of an op's kernels a call can use.
#pragma once

#include <algorithm>

#include "runtime/device/device.h"

namespace sluice {

using DeviceVariants = std::array<DeviceKernel, kDeviceVariantCount>;

// Whether each row of an operand starts on a multiple of what a thread accesses at once.
inline bool is_aligned(const DeviceKernel &kernel, const Call &call, int operand) {
  const auto &[address, row_stride, col_stride, batch_stride] = call.operands[operand];
  const int size = call.sizes[operand];
  const uint64_t alignment = kernel.alignment == 1 ? 1 : std::min(kWideBytes, kernel.tile * size);
  const uint64_t steps = ((call.rows == 1 ? 0 : row_stride) | batch_stride) * size;
  return ((address | steps) & (alignment - 1)) == 0;
}

// A kernel reaches both of an interleaved pair through the first.
inline bool is_pair(const Call &call, const DeviceMemory &memory, int first) {
  const Operand &a = call.operands[first];
  const Operand &b = call.operands[first + 1];
  return b.address == a.address + call.sizes[first] && b.row_stride == a.row_stride &&
         b.col_stride == a.col_stride && b.batch_stride == a.batch_stride &&
         memory.placements[first + 1].end <= memory.placements[first].end;
}

inline bool fits(const Op &op, Layout layout, const DeviceKernel &kernel, const Call &call,
                 const DeviceMemory &memory) {
  if (kernel.name == nullptr) return false;
  if ((sums(op.kind) || has_groups(op.kind)) && call.cols % kernel.tile != 0) return false;
  if (op.kind == OpKind::summing && call.partial_sums.col_threads % kernel.tile != 0) return false;
  const bool broadcasts = layout == kDense && call.inputs > 1;
  for (int i = 0; i < op.operand_count - (op.kind == OpKind::row_summing ? 1 : 0); ++i) {
    const int64_t stride = call.operands[i].col_stride;
    if (stride == 0 && broadcasts && i < call.inputs) continue;
    if (stride != op.col_strides[layout][i]) return false;
    if (stride != 0 && !is_aligned(kernel, call, i)) return false;
    if (stride == 2 && !is_pair(call, memory, i++)) return false;
  }
  return true;
}

inline DeviceVariant choose_variant(const Op &op, const DeviceVariants &kernels, const Call &call,
                                    const DeviceMemory &memory) {
  const auto is_too_long_for = [&](DeviceVariant held) {
    return op.kind == OpKind::grouping &&
           call.grouping->cols > int64_t{kernels[held].tile} * kernels[held].block_threads;
  };
  const DeviceVariant in_layout =
      is_too_long_for(kWideInLayout) ? kLongRowsInLayout : kWideInLayout;
  if (fits(op, kDense + 1, kernels[in_layout], call, memory)) return in_layout;
  DeviceVariant dense = call.elements() < kLargeOnDevice ? kWide : kWideLarge;
  if (is_too_long_for(dense)) dense = kLongRows;
  return fits(op, kDense, kernels[dense], call, memory) ? dense : kStrided;
}

}  // namespace sluice
