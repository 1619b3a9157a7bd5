#include "generators/stages.h"

#include <algorithm>

namespace sluice {

using Halide::Tuple;

Stages::Stages() {
  method.stager = [this](const std::string &name, const Tuple &values) {
    return stage(name, values);
  };
}

// Two results of one op share the stages that they have in common.
Tuple Stages::stage(const std::string &name, const Tuple &values) {
  const auto is_same = [](const Expr &a, const Expr &b) {
    return Halide::Internal::graph_equal(a, b);
  };
  auto known = std::ranges::find_if(defined_, [&](const auto &other) {
    return std::ranges::equal(other.first.as_vector(), values.as_vector(), is_same);
  });
  if (known == defined_.end()) {
    Halide::Func func(name);
    func(col_, row_) = values;
    known = defined_.emplace(known, values, func);
  }
  const Halide::FuncRef call = known->second(col_, row_);
  return values.size() == 1 ? Tuple(Expr(call)) : Tuple(call);
}

}  // namespace sluice
