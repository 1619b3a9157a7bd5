// The tensors of one cell of a sweep.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "testbed/accuracy.h"
#include "testbed/gpu.h"

namespace sluice::bench {

// Spelled op/type/ROWSxCOLS/layout/values/threads, such as swiglu/bf16/32x14336/packed/normal/1.
struct Cell {
  explicit Cell(const std::string &text);

  std::string text;
  std::string name;  // learnable_swish_backward is swish_backward with the gradient of beta too
  testing::Operation op;
  const testing::ElementType *type;
  const testing::ElementType *codes = nullptr;  // of a quantised result
  int64_t group = 0;                            // columns that share a dynamic scale
  int64_t rows, cols;
  int threads;
  std::string
      layout;  // dense, packed, interleaved, unaligned, padded, or read_back after each call
  std::string values;  // of the first input: normal, mixed (half are -1e4), or one number
};

struct Errors {
  double worst = 0;    // in ULP, or in codes for a quantised result
  bool wrong = false;  // by the rule of wrong_result.h
};

class Workload {
 public:
  Workload(const Cell &cell, testing::Gpu *gpu);

  [[nodiscard]] int64_t elements() const { return cell.rows * cell.cols; }
  [[nodiscard]] bool is_dense() const { return views[0].row_stride == cell.cols; }
  [[nodiscard]] std::byte *start(int operand) const;  // on the host
  [[nodiscard]] int64_t bytes(int operand) const;

  void read_outputs() const;

  // Both concern a sample of the elements.
  void spoil_outputs() const;
  [[nodiscard]] Errors errors() const;

  const Cell cell;
  testing::Gpu *const gpu;           // null on a CPU
  std::vector<sluice_output> views;  // the inputs, then the outputs; on the GPU if there is one

 private:
  [[nodiscard]] std::vector<int64_t> sample() const;
  [[nodiscard]] int64_t index_of(int operand, int64_t row, int64_t col) const;

  std::deque<testing::Buffer> buffers_;
  std::vector<const testing::Buffer *> buffer_of_;  // by operand
  std::vector<testing::Gpu::Memory> mirrors_;
};

}  // namespace sluice::bench
