#include "runtime/cpu/staging.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace sluice {
namespace {

constexpr int64_t kBatch = 128;  // a multiple of every edge kernel's tile

template <size_t Size>
void copy_strided(Run to, Run from, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to.data + i * to.stride * Size, from.data + i * from.stride * Size, Size);
  }
}

void add_doubles(Run to, const std::byte *from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    double term = 0;
    std::memcpy(&term, from + i * sizeof term, sizeof term);
    reinterpret_cast<double *>(to.data)[i * to.stride] += term;
  }
}

// A place in a region, which is walked row by row.
struct Cursor {
  int64_t row = 0, col = 0;
};

class Stage {
 public:
  Stage(CpuOp op, const Call &call, const Region &region)
      : kernel_(op.variants[kDense][kEdge]),
        summed_(op.op.sums_last_output ? call.operand_count - 1 : -1),
        call_(call),
        region_(region) {}

  void run() {
    Operands staged;
    for (int i = 0; i < call_.operand_count; ++i) {
      staged[i] = {reinterpret_cast<uintptr_t>(buffers_[i].data()), 0, 1, 0};
    }
    Cursor cursor;
    for (int64_t left = region_.rows * region_.cols; left > 0; left -= kBatch) {
      const int64_t count = std::min(left, kBatch);
      const int64_t padded = (count + kernel_.tile - 1) & -int64_t{kernel_.tile};
      for (int i = 0; i < call_.inputs && padded > count; ++i) {
        std::memset(buffers_[i].data() + count * call_.sizes[i], 0,
                    (padded - count) * call_.sizes[i]);
      }
      if (summed_ >= 0) std::memset(buffers_[summed_].data(), 0, padded * sizeof(double));
      transfer(cursor, count, /*inwards=*/true);
      kernel_.run(staged.data(), static_cast<int32_t>(padded), 1, call_.parameters.data());
      cursor = transfer(cursor, count, /*inwards=*/false);
    }
  }

 private:
  // Copies `count` elements of every input in, or of every output out.
  Cursor transfer(Cursor cursor, int64_t count, bool inwards) {
    const int first = inwards ? 0 : call_.inputs;
    const int end = inwards ? call_.inputs : call_.operand_count;
    for (int64_t done = 0; done < count;) {
      const int64_t length = std::min(count - done, region_.cols - cursor.col);
      for (int i = first; i < end; ++i) {
        const Operand operand =
            call_.operand_at(i, region_.row + cursor.row, region_.col + cursor.col);
        const Run memory{pointer_to(operand), operand.col_stride};
        const Run buffer{buffers_[i].data() + done * call_.sizes[i], 1};
        if (i == summed_) {
          add_doubles(memory, buffer.data, length);
        } else {
          copy(inwards ? buffer : memory, inwards ? memory : buffer, length, call_.sizes[i]);
        }
      }
      done += length;
      cursor.col += length;
      if (cursor.col == region_.cols) cursor = {cursor.row + 1, 0};
    }
    return cursor;
  }

  alignas(
      kCacheLine) std::array<std::array<std::byte, kBatch * sizeof(double)>, kMaxOperands> buffers_;
  const CpuKernel &kernel_;
  int summed_;  // the operand, or -1
  const Call &call_;
  const Region &region_;
};

}  // namespace

void copy(Run to, Run from, int64_t count, int size) {
  if (to.stride == 1 && from.stride == 1) {
    std::memcpy(to.data, from.data, count * size);
  } else if (size == 4) {
    copy_strided<4>(to, from, count);
  } else if (size == 2) {
    copy_strided<2>(to, from, count);
  } else {
    copy_strided<1>(to, from, count);
  }
}

void run_staged(CpuOp op, const Call &call, const Region &region) { Stage(op, call, region).run(); }

}  // namespace sluice
