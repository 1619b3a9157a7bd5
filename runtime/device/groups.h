#pragma once

#include <utility>

#include "runtime/device/device.h"
#include "runtime/quantized.h"

namespace sluice {

// Quantises a SwiGLU with a scale for each `width` columns. To the kernel, each group is a row.
inline sluice_status quantize_groups_on_device(Device &device, const Op &op, const Call &call,
                                               const DeviceMemory &memory, int64_t width) {
  constexpr int64_t kBlockElements = 2048;
  const auto launch = [&](int64_t first_group, int64_t groups, int64_t cols) {
    if (groups == 0 || cols == 0) return SLUICE_OK;
    // Only rows share a block. Neighbouring groups are best there, unless they would leave more
    // than an eighth of it idle and the tensor's rows would do better.
    const int64_t in_a_block = divide_up(kBlockElements, width);
    const bool groups_are_rows =
        groups > call.rows ||
        (groups > 1 && (in_a_block - 1 - (groups - 1) % in_a_block) * 8 <= groups);
    Call part = call;
    part.batches = groups;
    part.cols = cols;
    for (int i = 0; i <= kScales; ++i) {
      const int64_t step = i == kScales ? 1 : width;
      Operand &operand = part.operands[i] = call.operand_at(i, 0, first_group * step);
      operand.batch_stride = groups == 1 ? 0 : step * operand.col_stride;
      if (i == kScales) operand.col_stride = 0;
      if (groups_are_rows) std::swap(operand.row_stride, operand.batch_stride);
    }
    if (groups_are_rows) std::swap(part.rows, part.batches);
    return device.run(op, part, memory);
  };
  const sluice_status status = launch(0, call.cols / width, width);
  return status == SLUICE_OK ? launch(call.cols / width, 1, call.cols % width) : status;
}

}  // namespace sluice
