#include "generators/computed_logit.h"

namespace sluice {
namespace {

using namespace Halide::Internal;

class FactSearch : public IRGraphVisitor {
 public:
  bool found = false;

 protected:
  using IRGraphVisitor::visit;

  void visit(const Call *call) override {
    found = found || primitive_of(Expr(call)) == Primitive::all_below;
    IRGraphVisitor::visit(call);
  }
};

}  // namespace

Logit computed_logit(const Expr &x, const Expr &beta) {
  Logit logit = varying_logit(x, Halide::cast<float>(beta));
  if (is_const_one(beta)) logit = {x, 1.0F, logit.ordinary, logit.extreme};
  // A tile's facts are all tested before anything is computed, so none may rest on another. Where
  // one would, the range guards stay.
  FactSearch search;
  (x * beta).accept(&search);
  if (!search.found) return logit;
  const auto guarded = [&](const Expr &value) {
    return graph_substitute(logit.ordinary, const_false(), value);
  };
  return {guarded(logit.x), guarded(logit.beta), const_false(), logit.extreme};
}

}  // namespace sluice
