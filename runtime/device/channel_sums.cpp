#include "runtime/device/channel_sums.h"

#include <algorithm>

namespace sluice {
namespace {

// A thread here is one partial sum. A wide kernel keeps up to kLanes of them in each real one.
constexpr int64_t kLanes = 8;
constexpr int64_t kBusyThreads = 1 << 20;  // enough to fill the largest GPUs
constexpr int64_t kFanIn = 128;            // partial sums that a thread adds in a later launch

// Neighbouring threads share a row even where there are rows enough, so that their loads coalesce.
int64_t threads_along_a_row(int64_t rows, int64_t cols) {
  const int64_t threads =
      std::min(cols, std::max(kBusyThreads / rows, std::clamp<int64_t>(cols / 8, 1, 32)));
  return cols % kLanes == 0 ? divide_up(threads, kLanes) * kLanes : threads;
}

int64_t threads_down_a_column(int64_t rows, int64_t across) {
  return std::clamp<int64_t>(kBusyThreads / across, 1, rows);
}

// Partial sums, as `count` rows with a column for each channel.
struct Partials {
  Operand view;
  int64_t count;
};

// Sets a call's last operand to the workspace, and its threads to one for each partial sum.
Partials aim_at_workspace(Call &call, uint64_t workspace, Channels channels) {
  Operand &partials = call.operands[kDbeta];
  if (channels.by_col) {
    call.partial_sums = {0, threads_down_a_column(call.rows, call.cols)};
    partials = {workspace, call.cols, 1, 0};
    return {partials, call.partial_sums.row_threads};
  }
  if (channels.count == 1) {
    const int64_t across = std::min(call.cols, kBusyThreads);
    call.partial_sums = {across, threads_down_a_column(call.rows, across)};
    partials = {workspace, across, 1, 0};
    return {{workspace, 1, 0, 0}, across * call.partial_sums.row_threads};
  }
  const int64_t across = threads_along_a_row(call.batches * call.rows, call.cols);
  call.partial_sums = {across, 0};
  partials = {workspace, call.batches * across, 1, across};
  return {{workspace, 1, call.batches * across, 0}, call.batches * across};
}

}  // namespace

int64_t workspace_floats(int64_t rows, int64_t cols, Channels channels) {
  int64_t first = std::min(rows * cols, kBusyThreads);
  if (channels.count > 1) {
    first = channels.by_col ? cols * threads_down_a_column(rows, cols)
                            : rows * threads_along_a_row(rows, cols);
  }
  // Each later launch leaves at most 2 / kFanIn as many as the one before.
  return first + first / (kFanIn / 4) + 1;
}

sluice_status sum_channels_on_device(Device &device, const Op &op, Call call, DeviceMemory memory,
                                     Channels channels) {
  const Operand dbeta = call.operands[kDbeta];
  const DeviceMemory given = memory;
  const auto use = [&](int operand, int view) {
    memory.handles[operand] = given.handles[view];
    memory.placements[operand] = given.placements[view];
  };
  // Nothing is launched until all is known to be usable.
  for (int i = 0; i <= kWorkspace; ++i) {
    if (((call.operands[i].address | device.skew(given.handles[i])) & (call.sizes[i] - 1)) != 0)
      return SLUICE_ERROR_MISALIGNED;
  }
  if (const sluice_status status = device.prepare(ops::sum.index); status != SLUICE_OK)
    return status;

  // Without elements, dbeta is a sum of no rows, which reads nothing.
  const bool is_empty = call.rows == 0;
  Partials partials{{dbeta.address, 0, 0, 0}, 0};
  uint64_t unused = call.operands[kWorkspace].address;
  if (!is_empty) {
    partials = aim_at_workspace(call, unused, channels);
    use(kDbeta, kWorkspace);
    if (const sluice_status status = device.run(op, call, memory); status != SLUICE_OK)
      return status;
  }

  while (true) {
    unused += partials.count * channels.count * sizeof(float);
    const bool is_last = partials.count <= kFanIn;
    const int64_t threads = is_last ? 1 : std::min(divide_up(partials.count, kFanIn), kMaxBlocks);
    const Operand total = is_last
                              ? Operand{dbeta.address, 0, dbeta.row_stride + dbeta.col_stride, 0}
                              : Operand{unused, channels.count, 1, 0};
    use(0, is_empty ? kDbeta : kWorkspace);
    use(1, is_last ? kDbeta : kWorkspace);
    const Call sum{.type_index = 0,
                   .batches = 1,
                   .rows = partials.count,
                   .cols = channels.count,
                   .inputs = 1,
                   .operand_count = 2,
                   .operands = {partials.view, total},
                   .sizes = {sizeof(float), sizeof(float)},
                   .partial_sums = {0, threads}};
    const sluice_status status = device.run(ops::sum, sum, memory);
    if (status != SLUICE_OK || is_last) return status;
    partials = {total, threads};
  }
}

}  // namespace sluice
