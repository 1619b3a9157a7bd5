#include "runtime/cpu/staging.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace sluice {
namespace {

constexpr int64_t kBatch = 512;  // a multiple of every edge kernel's tile

template <size_t Size>
void copy_elements(std::byte *to, int64_t to_stride, const std::byte *from, int64_t from_stride,
                   int64_t count) {
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, count * Size);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride * Size, from + i * from_stride * Size, Size);
  }
}

// A place in a region, which is walked row by row.
struct Cursor {
  int64_t row = 0, col = 0;
};

template <size_t Size>
class Stage {
 public:
  Stage(const Call &call, const Region &region) : call_(call), region_(region) {}

  void run(const CpuKernel &kernel) {
    Operands staged;
    for (int i = 0; i < call_.operand_count; ++i) {
      staged[i] = {reinterpret_cast<uintptr_t>(buffers_[i].data()), 0, 1};
    }
    Cursor cursor;
    for (int64_t left = region_.rows * region_.cols; left > 0; left -= kBatch) {
      const int64_t count = std::min(left, kBatch);
      const int64_t padded = (count + kernel.tile - 1) & -int64_t{kernel.tile};
      for (int i = 0; i < call_.inputs; ++i) {
        std::memset(buffers_[i].data() + count * Size, 0, (padded - count) * Size);
      }
      transfer(cursor, count, /*inwards=*/true);
      kernel.run(staged.data(), static_cast<int32_t>(padded), 1, call_.parameters.data());
      cursor = transfer(cursor, count, /*inwards=*/false);
    }
  }

 private:
  // Copies `count` elements of every input in, or of every output out.
  Cursor transfer(Cursor cursor, int64_t count, bool inwards) {
    const int first = inwards ? 0 : call_.inputs;
    const int end = inwards ? call_.inputs : call_.operand_count;
    for (int64_t done = 0; done < count;) {
      const int64_t run = std::min(count - done, region_.cols - cursor.col);
      for (int i = first; i < end; ++i) {
        const Operand operand =
            call_.operand_at(i, region_.row + cursor.row, region_.col + cursor.col);
        // NOLINTNEXTLINE(performance-no-int-to-ptr): operands are addresses for every back end
        auto *memory = reinterpret_cast<std::byte *>(static_cast<uintptr_t>(operand.address));
        std::byte *buffer = buffers_[i].data() + done * Size;
        if (inwards) {
          copy_elements<Size>(buffer, 1, memory, operand.col_stride, run);
        } else {
          copy_elements<Size>(memory, operand.col_stride, buffer, 1, run);
        }
      }
      done += run;
      cursor.col += run;
      if (cursor.col == region_.cols) cursor = {cursor.row + 1, 0};
    }
    return cursor;
  }

  alignas(kCacheLine) std::array<std::array<std::byte, kBatch * Size>, kMaxOperands> buffers_;
  const Call &call_;
  const Region &region_;
};

}  // namespace

void run_staged(const CpuKernel &dense, const Call &call, const Region &region) {
  if (call.element_size == 4) {
    Stage<4>(call, region).run(dense);
  } else {
    Stage<2>(call, region).run(dense);
  }
}

}  // namespace sluice
