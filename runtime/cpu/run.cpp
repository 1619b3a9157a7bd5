#include "runtime/cpu/run.h"

#include <algorithm>

#include "runtime/cpu/staging.h"

namespace sluice {
namespace {

// Rows are taken in bands of about this many elements, so their edges are still in cache.
constexpr int64_t kBandElements = 1 << 14;
// A row of at least this many bytes repays starting its tiles on a cache line.
constexpr int64_t kLongRowBytes = 4096;

enum class Layout : uint8_t { dense, interleaved, strided };

Layout layout_of(const Call &call) {
  bool dense = true;
  bool interleaved = call.inputs >= 2;
  for (int i = 0; i < call.operand_count; ++i) {
    dense &= call.operands[i].col_stride == 1;
    interleaved &= call.operands[i].col_stride == (i < 2 ? 2 : 1);
  }
  if (dense) return Layout::dense;
  return interleaved ? Layout::interleaved : Layout::strided;
}

void run_kernel(const CpuKernel &kernel, const Call &call, const Region &region) {
  kernel.run(call.operands_at(region.row, region.col).data(), static_cast<int32_t>(region.cols),
             static_cast<int32_t>(region.rows), call.parameters);
}

class Runner {
 public:
  Runner(const CpuVariants &kernels, const Call &call, Layout layout)
      : kernels_(kernels), call_(call), dense_(layout == Layout::dense) {}

  // Whole tiles from `region.col` on, then what is left.
  void tiles_and_edge(const CpuKernel &kernel, Region region) const {
    while (region.cols >= kernel.tile) {
      const int64_t cols = std::min(region.cols & -int64_t{kernel.tile}, kIndexLimit / 4);
      run_kernel(kernel, call_, {region.row, region.rows, region.col, cols});
      region.col += cols;
      region.cols -= cols;
    }
    edge(region);
  }

  void all_rows(size_t streaming_threshold) const {
    const bool long_rows = call_.cols * call_.element_size >= kLongRowBytes;
    const bool stream = should_stream(long_rows, streaming_threshold);
    const CpuKernel &kernel = body(stream);
    const int64_t band = long_rows ? 1 : rows_per_band();
    for (int64_t row = 0; row < call_.rows; row += band) {
      const int64_t rows = std::min(band, call_.rows - row);
      const int64_t head = long_rows ? cols_before_cache_line(row) : 0;
      edge({row, rows, 0, head});
      tiles_and_edge(kernel, {row, rows, head, call_.cols - head});
    }
    if (stream) finish_streaming();
  }

  [[nodiscard]] const CpuKernel &body(bool stream) const {
    if (dense_) return kernels_[stream ? kDenseStreaming : kDense];
    return kernels_[stream ? kInterleavedStreaming : kInterleaved];
  }

 private:
  void edge(const Region &region) const {
    if (region.cols == 0) return;
    if (dense_ && kernels_[kEdge].run != nullptr) {
      run_kernel(kernels_[kEdge], call_, region);
    } else {
      run_staged(kernels_[kDense], call_, region);
    }
  }

  [[nodiscard]] int64_t rows_per_band() const {
    int64_t stride = 1;
    for (int i = 0; i < call_.operand_count; ++i) {
      stride = std::max(stride, call_.operands[i].row_stride);
    }
    return std::max<int64_t>(1, std::min(kBandElements / call_.cols, kIndexLimit / 2 / stride));
  }

  [[nodiscard]] int64_t cols_before_cache_line(int64_t row) const {
    const Operand &output = call_.operands[call_.inputs];
    const uint64_t start = output.address + row * output.row_stride * call_.element_size;
    return static_cast<int64_t>(-start % kCacheLine) / call_.element_size;
  }

  [[nodiscard]] bool should_stream(bool long_rows, size_t threshold) const {
    const auto bytes = static_cast<size_t>(call_.rows * call_.cols * call_.element_size);
    if (bytes < threshold || body(true).run == nullptr) return false;
    const Operand &first = call_.operands[call_.inputs];
    // Tiles must start on cache lines: long rows are brought there, short ones must be already.
    const uint64_t origin = long_rows ? first.address / call_.element_size * call_.element_size : 0;
    const int64_t origin_stride = long_rows ? first.row_stride : 0;
    for (int out = call_.inputs; out < call_.operand_count; ++out) {
      const Operand &output = call_.operands[out];
      const int64_t drift = (output.row_stride - origin_stride) * call_.element_size;
      if ((output.address - origin) % kCacheLine != 0 || drift % kCacheLine != 0) return false;
      // In place the lines are in cache already, and evicting them would only cost time.
      for (int in = 0; in < call_.inputs; ++in) {
        if (call_.operands[in].address == output.address) return false;
      }
    }
    return true;
  }

  // Non-temporal stores are weakly ordered, and the caller may hand the result to another thread.
  static void finish_streaming() {
#ifdef __SSE__
    __builtin_ia32_sfence();
#endif
  }

  const CpuVariants &kernels_;
  const Call &call_;
  bool dense_;
};

}  // namespace

void run_on_cpu(const CpuVariants &kernels, const Call &call, size_t streaming_threshold) {
  const Layout layout = layout_of(call);
  const Runner runner(kernels, call, layout);
  if (layout == Layout::strided || runner.body(false).run == nullptr) {
    run_staged(kernels[kDense], call, {0, call.rows, 0, call.cols});
  } else if (call.rows == 1 && call.cols * call.element_size < kLongRowBytes) {
    runner.tiles_and_edge(runner.body(false), {0, 1, 0, call.cols});
  } else {
    runner.all_rows(streaming_threshold);
  }
}

}  // namespace sluice
