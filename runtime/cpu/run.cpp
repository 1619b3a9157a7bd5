#include "runtime/cpu/run.h"

#include <algorithm>

#include "runtime/cpu/staging.h"

namespace sluice {
namespace {

// Rows are taken in bands of about this many elements, so their edges are still in cache.
constexpr int64_t kBandElements = 1 << 14;

// Null for strides that no kernel takes.
const CpuRoles *kernels_for_layout(const CpuVariants &variants, const Call &call) {
  bool dense = true;
  bool interleaved = variants[kInterleaved][kBody].run != nullptr;
  for (int i = 0; i < call.operand_count; ++i) {
    dense &= call.operands[i].col_stride == 1;
    interleaved &= call.operands[i].col_stride == (i < 2 ? 2 : 1);
  }
  if (dense) return &variants[kDense];
  return interleaved ? &variants[kInterleaved] : nullptr;
}

class Runner {
 public:
  Runner(const CpuVariants &variants, const CpuRoles &kernels, const Call &call)
      : variants_(variants), kernels_(kernels), call_(call) {}

  // Wide tiles, then narrow ones, then whatever they cannot reach.
  void cover(Role role, Region region) const {
    take_tiles(kernels_[role], region);
    take_tiles(kernels_[kEdge], region);
    if (region.cols > 0) run_staged(variants_[kDense][kEdge], call_, region);
  }

  void all_rows(size_t streaming_threshold) const {
    const bool long_rows = call_.cols * call_.element_size >= kLongRowBytes;
    const Role role = should_stream(long_rows, streaming_threshold) ? kStreaming : kBody;
    const int64_t band = long_rows ? 1 : rows_per_band();
    for (int64_t row = 0; row < call_.rows; row += band) {
      const int64_t rows = std::min(band, call_.rows - row);
      const int64_t head = long_rows ? cols_before_cache_line(row) : 0;
      cover(kEdge, {row, rows, 0, head});
      cover(role, {row, rows, head, call_.cols - head});
    }
    if (role == kStreaming) finish_streaming();
  }

 private:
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
    if (bytes < threshold || kernels_[kStreaming].run == nullptr) return false;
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

  const CpuVariants &variants_;
  const CpuRoles &kernels_;
  const Call &call_;
};

}  // namespace

void run_on_cpu(const CpuVariants &variants, const Call &call, size_t streaming_threshold) {
  const CpuRoles *kernels = kernels_for_layout(variants, call);
  const Region whole{0, call.rows, 0, call.cols};
  if (kernels == nullptr) {
    run_staged(variants[kDense][kEdge], call, whole);
  } else if (call.rows == 1 && call.cols * call.element_size < kLongRowBytes) {
    Runner(variants, *kernels, call).cover(kBody, whole);
  } else {
    Runner(variants, *kernels, call).all_rows(streaming_threshold);
  }
}

}  // namespace sluice
