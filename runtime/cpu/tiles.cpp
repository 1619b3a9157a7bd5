#include "runtime/cpu/tiles.h"

#include <algorithm>
#include <cstring>

namespace sluice {
namespace {

// Rows are taken in bands of about this many elements, so their edges are still in cache.
constexpr int64_t kBandElements = 1 << 12;

bool is_in_place(const Call &call) {
  for (int out = call.inputs; out < call.operand_count; ++out) {
    for (int in = 0; in < call.inputs; ++in) {
      if (call.operands[in].address == call.operands[out].address) return true;
    }
  }
  return false;
}

constexpr int64_t kPaddedElements = 128;  // a multiple of every edge kernel's tile

// Runs a region that is narrower than any tile, on copies that are padded with zeros.
[[gnu::noinline]] void run_padded(const CpuOp &op, const Call &call, const Region &region) {
  const CpuKernel &kernel = op.variants[kDense][kEdge];
  const Movers &movers = op.movers();
  const int summed = op.op.kind == OpKind::summing ? call.operand_count - 1 : -1;
  const auto padded = [&](int64_t count) {
    return (count + kernel.tile - 1) & -int64_t{kernel.tile};
  };
  // The rows are joined, unless they add to the same sums or have weights of their own.
  const bool share_sums = summed >= 0 && call.operands[summed].row_stride == 0;
  const bool are_apart = share_sums || op.keeps_rows_of(call);
  const int64_t pitch = are_apart ? padded(region.cols) : region.cols;
  const int64_t most_rows = region.rows == 1 ? 1 : std::min(region.rows, kPaddedElements / pitch);

  // An op that sums doubles has fewer operands than the most.
  alignas(kCacheLine) std::array<std::byte, kPaddedElements * kMaxOperands * sizeof(float)> memory;
  Operands copies;
  int64_t used = 0;
  for (int i = 0; i < call.operand_count; ++i) {
    copies[i] = {reinterpret_cast<uintptr_t>(&memory[used]), share_sums && i == summed ? 0 : pitch,
                 1, 0};
    used += padded(most_rows * pitch) * call.sizes[i];
  }
  std::memset(memory.data(), 0, used);

  for (int64_t done = 0; done < region.rows; done += most_rows) {
    const int64_t rows = std::min(most_rows, region.rows - done);
    const auto place = [&](int i) { return call.operand_at(i, region.row + done, region.col); };
    for (int i = 0; i < call.operand_count; ++i) {
      if (i < call.inputs || i == summed)
        movers.copy(copies[i], place(i), {rows, region.cols, call.sizes[i]});
    }
    kernel.run(copies.data(), static_cast<int32_t>(are_apart ? pitch : padded(rows * pitch)),
               static_cast<int32_t>(are_apart ? rows : 1), call.parameters.data());
    for (int i = call.inputs; i < call.operand_count; ++i)
      movers.copy(place(i), copies[i], {rows, region.cols, call.sizes[i]});
  }
}

class Tiles {
 public:
  Tiles(const CpuOp &op, Layout layout, const Call &call)
      : op_(op),
        kernels_(op.variants[layout]),
        call_(call),
        output_step_(call.operands[call.inputs].col_stride * call.sizes[call.inputs]) {}

  void run(Role role) const {
    const bool long_rows = call_.cols * output_step_ >=
                           (kernels_[role].streams ? kLongStreamedRowBytes : kLongRowBytes);
    if (kernels_[role].streams && !can_stream(long_rows)) role = kMedium;
    if (call_.rows == 1 && is_short_row(call_.cols, call_.sizes[0]) &&
        (call_.cols & (kernels_[role].tile - 1)) != 0)
      role = kEdge;
    const int64_t band = long_rows || call_.rows == 1 ? 1 : rows_per_band(role);
    for (int64_t row = 0; row < call_.rows; row += band) {
      const int64_t rows = std::min(band, call_.rows - row);
      const int64_t head = long_rows ? cols_before_cache_line(row) : 0;
      if (head > 0) cover(kEdge, {row, rows, 0, head});
      cover(role, {row, rows, head, call_.cols - head});
    }
  }

 private:
  // Wide tiles, then narrow ones, then whatever they cannot reach.
  [[gnu::always_inline]] void cover(Role role, Region region) const {
    take_tiles(kernels_[role], kernels_[role].tile, region);
    if (region.cols == 0) return;
    const CpuKernel &edge = kernels_[kEdge];
    // Masks cost each row more than an overlapping tile does, but they save a call.
    const int64_t overlap =
        edge.tile > 1 || region.rows > 1 ? overlapping_tile(op_, edge, call_) : 0;
    take_tiles(edge, overlap > 0 ? overlap : edge.tile, region);
    if (region.cols == 0) return;
    if (overlap == 0) return run_padded(op_, call_, region);
    run_kernel(edge,
               {region.row, region.rows, std::min(region.col, call_.cols - overlap), overlap});
  }

  // Runs the whole tiles at the start of a region, and removes them from it.
  [[gnu::always_inline]] void take_tiles(const CpuKernel &kernel, int64_t tile,
                                         Region &region) const {
    while (region.cols >= tile) {
      const int64_t cols = std::min(region.cols & -tile, kIndexLimit / 4);
      run_kernel(kernel, {region.row, region.rows, region.col, cols});
      region.col += cols;
      region.cols -= cols;
    }
  }

  [[gnu::always_inline]] void run_kernel(const CpuKernel &kernel, const Region &region) const {
    const auto run_on = [&](const Operands &operands) {
      kernel.run(operands.data(), static_cast<int32_t>(region.cols),
                 static_cast<int32_t>(region.rows), call_.parameters.data());
    };
    if ((region.row | region.col) == 0) return run_on(call_.operands);
    run_on(call_.operands_at(region.row, region.col));
  }

  [[nodiscard]] int64_t rows_per_band(Role role) const {
    int64_t stride = 1;
    for (int i = 0; i < call_.operand_count; ++i)
      stride = std::max(stride, call_.operands[i].row_stride);
    const int64_t within_limit = kIndexLimit / 2 / stride;
    const bool has_edges = (call_.cols & (kernels_[role].tile - 1)) != 0;
    return std::max<int64_t>(
        1, std::min(within_limit, (has_edges ? kBandElements : kIndexLimit) / call_.cols));
  }

  [[nodiscard]] int64_t cols_before_cache_line(int64_t row) const {
    const uint64_t bytes = -call_.operand_at(call_.inputs, row, 0).address % kCacheLine;
    return static_cast<int64_t>(bytes >> __builtin_ctzll(output_step_));
  }

  [[nodiscard]] bool can_stream(bool long_rows) const {
    const Operand &first = call_.operands[call_.inputs];
    const int size = call_.sizes[call_.inputs];
    // Tiles must start on cache lines: long rows are brought there, short ones must be already.
    if (((first.address | first.row_stride * size) & (output_step_ - 1)) != 0) return false;
    const uint64_t origin = long_rows ? first.address : 0;
    const int64_t origin_stride = long_rows ? first.row_stride : 0;
    int end = call_.operand_count - (op_.op.kind == OpKind::row_summing ? 1 : 0);
    if (first.col_stride == 2) end = call_.inputs + 1;
    for (int out = call_.inputs; out < end; ++out) {
      const Operand &output = call_.operands[out];
      const int64_t drift = (output.row_stride - origin_stride) * size;
      if ((output.address - origin) % kCacheLine != 0 || drift % kCacheLine != 0) return false;
    }
    // In place the lines are in cache already, and evicting them would only cost time.
    return !is_in_place(call_);
  }

  const CpuOp &op_;
  const CpuRoles &kernels_;
  const Call &call_;
  int64_t output_step_;  // bytes from one column of the first output to the next: a power of two
};

}  // namespace

int64_t overlapping_tile(const CpuOp &op, const CpuKernel &edge, const Call &call) {
  // With masks, any width is right, and a register as wide as a cache line is quickest.
  const int64_t tile = edge.tile > 1 ? edge.tile : kCacheLine / call.sizes[0];
  return call.cols < tile || op.op.kind == OpKind::summing || is_in_place(call) ? 0 : tile;
}

void run_tiles(const CpuOp &op, Layout layout, const Call &call, Role role) {
  // Most blocks of a staged call need no more than this.
  const CpuKernel &kernel = op.variants[layout][role];
  if (call.rows == 1 && (call.cols & (kernel.tile - 1)) == 0 && !kernel.streams &&
      call.cols * call.sizes[call.inputs] < kLongRowBytes) {
    kernel.run(call.operands.data(), static_cast<int32_t>(call.cols), 1, call.parameters.data());
    return;
  }
  Tiles(op, layout, call).run(role);
}

}  // namespace sluice
