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
  std::string name;  // a learnable op is Swish's own, with a tensor of equal betas and its gradient
  testing::Operation op;
  const testing::ElementType *type;
  const testing::ElementType *codes = nullptr;  // of a quantised result
  int64_t group = 0;                            // columns that share a dynamic scale
  int64_t rows, cols;
  int threads;
  int64_t beta_rows = 1, beta_cols = 1;  // of a learnable op
  std::string layout;                    // docs/performance.md lists them
  std::string values;  // of the first input: normal, mixed (half are -1e4), or one number

  [[nodiscard]] bool is_learnable() const { return name.starts_with("learnable_"); }
};

struct Errors {
  double worst = 0;    // in ULP, or in codes for a quantised result
  bool wrong = false;  // by the rule of wrong_result.h
};

class Workload {
 public:
  Workload(const Cell &cell, testing::Gpu *gpu);

  [[nodiscard]] int64_t elements() const { return cell.rows * cell.cols; }
  [[nodiscard]] bool is_dense() const;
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
