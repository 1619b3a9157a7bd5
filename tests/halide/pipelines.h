// The functions of <sluice/halide.h>, compiled as their users would, as operations to test.
#pragma once

#include <sluice/halide.h>

#include <functional>
#include <string>
#include <vector>

#include "testbed/operations.h"

namespace sluice::testing {

using Formula = std::function<Halide::Tuple(const std::vector<Halide::Expr> &inputs)>;

// A target and a schedule, named like avx2_scalar. The schedules are scalar, vector, unrolled,
// strict (a vector loop, in a pipeline that is all strict) and each autoscheduler's.
class Pipelines {
 public:
  explicit Pipelines(const std::string &name);

  [[nodiscard]] bool run_here() const;

  // `reference`, with its f32 results computed by `formula`.
  [[nodiscard]] Operation compiled(Operation reference, const Formula &formula) const;

  [[nodiscard]] Operation silu() const;
  [[nodiscard]] Operation silu_backward() const;
  // Every function, with this beta as a constant.
  [[nodiscard]] std::vector<Operation> all(float beta) const;

 private:
  void schedule(Halide::Pipeline &pipeline, std::vector<Halide::ImageParam> &inputs) const;

  Halide::Target target_;
  std::string schedule_;
};

}  // namespace sluice::testing
