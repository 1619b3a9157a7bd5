// Turns the generators' mathematics into Halide that any pipeline can compile.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "generators/primitives.h"

namespace sluice {

// One use of a function. Its formula is stated over variables, so that making it strict leaves the
// caller's own arithmetic alone.
class Embedding {
 public:
  explicit Embedding(std::string function) : function_(std::move(function)) {}

  // An f32 that stands for `value`. Throws if that is undefined, or cannot be widened to one.
  Expr argument(const std::string &name, const Expr &value);

  // Without primitives, and bound to the arguments.
  [[nodiscard]] Expr result(const Expr &formula) const;

 private:
  std::string function_;
  std::vector<std::pair<std::string, Expr>> arguments_;
};

}  // namespace sluice
