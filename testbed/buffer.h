#pragma once

#include <cstddef>
#include <cstdint>

#include "testbed/elements.h"

namespace sluice::testing {

// Zeroed memory between two pages that fault, touching one of them.
class Buffer {
 public:
  enum class Guard : uint8_t { after, before };

  Buffer(const ElementType &type, int64_t count, Guard guard = Guard::after);
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer();

  [[nodiscard]] uint32_t get(int64_t index) const { return type.load(data, index); }
  void set(int64_t index, uint32_t bits) const { type.store(data, index, bits); }
  [[nodiscard]] size_t bytes() const { return count * type.size; }

  const ElementType type;
  const int64_t count;
  std::byte *data;

 private:
  void *mapping_;
  size_t mapped_bytes_;
};

// A view that remembers its buffer, so that a back end can mirror it on a device.
struct View {
  Buffer *buffer;
  int64_t rows, cols, row_stride, col_stride, offset;

  static View row(Buffer &buffer) { return {&buffer, 1, buffer.count, buffer.count, 1, 0}; }

  [[nodiscard]] int64_t index(int64_t row, int64_t col) const {
    return offset + row * row_stride + col * col_stride;
  }
  [[nodiscard]] sluice_output at(void *data) const {
    return {data, buffer->type.dtype, rows, cols, row_stride, col_stride, offset};
  }
};

}  // namespace sluice::testing
