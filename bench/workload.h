// The tensors of one cell of a sweep.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tests/support/accuracy.h"

namespace sluice::bench {

// Spelled op/type/ROWSxCOLS/layout/values, such as swiglu/bf16/32x14336/packed/normal.
struct Cell {
  explicit Cell(const std::string &text);

  std::string text;
  const testing::Operation *op;
  const testing::ElementType *type;
  int64_t rows, cols;
  std::string layout;  // dense, packed, interleaved, unaligned or padded
  std::string values;  // of the first input: normal, mixed (half are -1e4), or one number
};

class Workload {
 public:
  explicit Workload(const Cell &cell);

  [[nodiscard]] int64_t elements() const { return cell.rows * cell.cols; }
  [[nodiscard]] bool is_dense() const {
    return cell.layout == "dense" || cell.layout == "unaligned";
  }
  [[nodiscard]] std::byte *start(int operand) const;

  // Both concern a sample of the elements.
  void spoil_outputs() const;
  [[nodiscard]] double worst_error() const;

  const Cell cell;
  std::vector<sluice_output> views;  // the inputs, then the outputs

 private:
  [[nodiscard]] std::vector<int64_t> sample(int operand) const;

  std::deque<testing::Buffer> buffers_;
};

}  // namespace sluice::bench
