// The named Funcs between an op's inputs and its output.
#pragma once

#include <string>
#include <vector>

#include "generators/exponential.h"

namespace sluice {

// The part of a generator that does not depend on its op. Whoever builds it may choose the shapes
// in `method` first. Each value that the mathematics names becomes a Func of that name.
class Stages {
 public:
  Stages();
  Stages(const Stages &) = delete;
  Stages &operator=(const Stages &) = delete;

  Method method;

 protected:
  Halide::Var col_{"col"}, row_{"row"};

 private:
  Halide::Tuple stage(const std::string &name, const Halide::Tuple &values);

  std::vector<std::pair<Halide::Tuple, Halide::Func>> defined_;
};

}  // namespace sluice
