// Runs sluice_fused_swiglu or its gradient on views of many kinds, and checks that nothing is
// written but the live rows and the padding of scales.
#pragma once

#include <deque>
#include <optional>

#include "testbed/backend.h"

namespace sluice::testing {

struct FusedCase {
  ElementType result;
  int64_t rows, cols;  // of each expert
  sluice_gating gating = sluice_gating_default();
  Bits weights;                 // f32, for each row of each expert, or empty
  std::vector<int32_t> counts;  // or empty

  float scale = 0;  // the given or global one
  bool scales_by_expert = false;
  std::optional<ElementType> scales;  // the type of computed ones
  sluice_scaling scaling{};
  sluice_scale_layout layout = SLUICE_SCALES_ROW_MAJOR;
  bool transposed_scales = false;

  // Gate and up are interleaved if their step is 2, and otherwise packed.
  int64_t input_step = 1, result_step = 1, gap = 0;

  [[nodiscard]] int64_t experts() const { return std::max<int64_t>(std::ssize(counts), 1); }
  [[nodiscard]] int64_t all_rows() const { return experts() * rows; }
  [[nodiscard]] bool is_live(int64_t row) const {
    return counts.empty() || row % rows < counts[row / rows];
  }
  [[nodiscard]] float scale_for(int64_t row) const {
    const int64_t expert = row / rows;
    return scales_by_expert ? scale * static_cast<float>(1 + expert) : scale;
  }
  [[nodiscard]] int64_t group_cols() const { return scaling.group == 0 ? cols : scaling.group; }
  [[nodiscard]] int64_t groups() const { return (cols + group_cols() - 1) / group_cols(); }
};

std::ostream &operator<<(std::ostream &stream, const FusedCase &c);

// Inputs and results are in dense rows, with one element for each FP4 code. A row that is not live
// is given as NaN, and comes back as zeros.
class FusedCall {
 public:
  FusedCall(Backend &backend, const ElementType &type, const FusedCase &c, const Bits &gate,
            const Bits &up);

  struct Result {
    Bits y, scales;
  };
  Result forward();

  struct Gradients {
    Bits dgate, dup, dweights;
  };
  Gradients backward(const Bits &dy);

 private:
  View unwritten(const ElementType &type, int64_t rows, int64_t cols, int64_t step = 1,
                 int64_t gap = 0);
  std::pair<View, View> halves();
  View holding(const ElementType &type, const Bits &column);
  void fill(const View &view, const Bits &values) const;
  [[nodiscard]] Bits take(const View &view) const;
  View scales_view();
  [[nodiscard]] Bits take_scales(const View &view) const;
  [[nodiscard]] sluice_swiglu_options options(std::span<const sluice_output> placed) const;
  static void expect_no_more_written(const View &view);

  Backend &backend_;
  const ElementType &type_;
  const FusedCase &case_;
  std::deque<Buffer> buffers_;
  std::vector<View> views_;
};

}  // namespace sluice::testing
