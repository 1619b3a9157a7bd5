#include "runtime/cpu/run.h"

#include <algorithm>

#include "runtime/cpu/staging.h"

namespace sluice {
namespace {

// Rows are taken in bands of about this many elements, so their edges are still in cache.
constexpr int64_t kBandElements = 1 << 14;

// The kernels for two outputs of stride 2 store them as one.
bool has_adjacent_outputs(const Call &call) {
  const Operand &first = call.operands[call.inputs];
  const Operand &last = call.operands[call.operand_count - 1];
  return last.address == first.address + call.sizes[call.inputs] &&
         last.row_stride == first.row_stride;
}

// Null for strides that no kernel takes.
const CpuRoles *kernels_for_layout(CpuOp op, const Call &call) {
  bool dense = true;
  bool special = op.variants[kSpecial][kSmall].run != nullptr;
  for (int i = 0; i < call.operand_count; ++i) {
    dense &= call.operands[i].col_stride == 1;
    special &= call.operands[i].col_stride == op.op.special_strides[i];
  }
  if (dense) return &op.variants[kDense];
  special = special && (call.operands[call.inputs].col_stride == 1 || has_adjacent_outputs(call));
  return special ? &op.variants[kSpecial] : nullptr;
}

class Runner {
 public:
  Runner(CpuOp op, const Call &call)
      : op_(op),
        kernels_(kernels_for_layout(op, call)),
        call_(call),
        output_step_(call.operands[call.inputs].col_stride * call.sizes[call.inputs]) {}

  void run(const Region &region, Role role) const {
    if (kernels_ == nullptr) return run_staged(op_, call_, region);
    const bool long_rows = region.cols * output_step_ >= kLongRowBytes;
    if ((*kernels_)[role].streams && !can_stream(long_rows, region.col)) role = kMedium;
    const int64_t band = long_rows || region.rows == 1 ? 1 : rows_per_band(region.cols);
    for (int64_t done = 0; done < region.rows; done += band) {
      const int64_t row = region.row + done;
      const int64_t rows = std::min(band, region.rows - done);
      const int64_t head = long_rows ? cols_before_cache_line(row, region.col) : 0;
      if (head > 0) cover(kEdge, {row, rows, region.col, head});
      cover(role, {row, rows, region.col + head, region.cols - head});
    }
    if ((*kernels_)[role].streams) finish_streaming();
  }

 private:
  // Wide tiles, then narrow ones, then whatever they cannot reach.
  void cover(Role role, Region region) const {
    take_tiles((*kernels_)[role], region);
    take_tiles((*kernels_)[kEdge], region);
    if (region.cols > 0) run_staged(op_, call_, region);
  }

  // Runs the whole tiles at the start of a region, and removes them from it.
  void take_tiles(const CpuKernel &kernel, Region &region) const {
    while (region.cols >= kernel.tile) {
      const int64_t cols = std::min(region.cols & -int64_t{kernel.tile}, kIndexLimit / 4);
      kernel.run(call_.operands_at(region.row, region.col).data(), static_cast<int32_t>(cols),
                 static_cast<int32_t>(region.rows), call_.parameters.data());
      region.col += cols;
      region.cols -= cols;
    }
  }

  [[nodiscard]] int64_t rows_per_band(int64_t cols) const {
    int64_t stride = 1;
    for (int i = 0; i < call_.operand_count; ++i)
      stride = std::max(stride, call_.operands[i].row_stride);
    return std::max<int64_t>(1, std::min(kBandElements / cols, kIndexLimit / 2 / stride));
  }

  [[nodiscard]] int64_t cols_before_cache_line(int64_t row, int64_t col) const {
    const auto bytes =
        static_cast<uint32_t>(-call_.operand_at(call_.inputs, row, col).address % kCacheLine);
    return bytes == 0 ? 0 : bytes / static_cast<uint32_t>(output_step_);
  }

  [[nodiscard]] bool can_stream(bool long_rows, int64_t col) const {
    const Operand first = call_.operand_at(call_.inputs, 0, col);
    const int size = call_.sizes[call_.inputs];
    // Tiles must start on cache lines: long rows are brought there, short ones must be already.
    if (first.address % output_step_ != 0 || first.row_stride * size % output_step_ != 0)
      return false;
    const uint64_t origin = long_rows ? first.address : 0;
    const int64_t origin_stride = long_rows ? first.row_stride : 0;
    const int end = first.col_stride == 2 ? call_.inputs + 1 : call_.operand_count;
    for (int out = call_.inputs; out < end; ++out) {
      const Operand output = call_.operand_at(out, 0, col);
      const int64_t drift = (output.row_stride - origin_stride) * size;
      if ((output.address - origin) % kCacheLine != 0 || drift % kCacheLine != 0) return false;
      // In place the lines are in cache already, and evicting them would only cost time.
      for (int in = 0; in < call_.inputs; ++in) {
        if (call_.operands[in].address == call_.operands[out].address) return false;
      }
    }
    return true;
  }

  // Non-temporal stores are weakly ordered, and another thread may read the result.
  static void finish_streaming() {
#ifdef __SSE__
    __builtin_ia32_sfence();
#endif
  }

  CpuOp op_;
  const CpuRoles *kernels_;
  const Call &call_;
  int64_t output_step_;  // bytes from one column of the first output to the next
};

// The rows from `begin` to `end`, counted through all the batches.
void run_rows(CpuOp op, const Call &call, int64_t begin, int64_t end, Region cols, Role role) {
  if (call.batches == 1)
    return Runner(op, call).run({begin, end - begin, cols.col, cols.cols}, role);
  Call batch = call;
  for (int64_t index = begin / call.rows; index * call.rows < end; ++index) {
    const int64_t first = std::max<int64_t>(begin - index * call.rows, 0);
    const int64_t last = std::min(end - index * call.rows, call.rows);
    batch.operands = call.operands_at(0, 0, index);
    Runner(op, batch).run({first, last - first, cols.col, cols.cols}, role);
  }
}

}  // namespace

void run_region(CpuOp op, const Call &call, const Region &region) {
  Runner(op, call).run(region, kSmall);
}

void run_on_cpu(CpuOp op, const Call &call, const CpuSettings &settings,
                uint64_t streaming_threshold) {
  const int64_t rows = call.batches * call.rows;
  const int64_t output_bytes =
      call.elements() * call.sizes[call.inputs] * (call.operand_count - call.inputs);
  Role role = output_bytes < kMediumBytes ? kSmall : kMedium;
  if (static_cast<uint64_t>(output_bytes) >= streaming_threshold) role = kLarge;
  const int64_t tasks = std::min<int64_t>(settings.threads, call.elements() / kTaskElements);
  if (tasks <= 1) return run_rows(op, call, 0, rows, {.cols = call.cols}, role);

  // By rows where they divide nearly evenly, and otherwise by columns, in whole tiles.
  const bool by_rows = rows % tasks == 0 || rows >= 8 * tasks;
  const int64_t share = by_rows ? divide_up(rows, tasks) : divide_up(call.cols, tasks * 256) * 256;
  const int64_t total = by_rows ? rows : call.cols;
  settings.for_each(divide_up(total, share), [&](int64_t task) {
    const int64_t begin = task * share;
    const int64_t end = std::min(begin + share, total);
    if (by_rows) return run_rows(op, call, begin, end, {.cols = call.cols}, role);
    run_rows(op, call, 0, rows, {.col = begin, .cols = end - begin}, role);
  });
}

}  // namespace sluice
