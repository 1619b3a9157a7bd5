#include "compiler/lowering/overlap.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// A let, or else a store.
struct Step {
  std::string name;
  Expr value;
  Stmt store;
  int time = 0;
};

// Gives each vector operation a let of its own.
class Linearise : public IRGraphMutator {
 public:
  using IRGraphMutator::mutate;
  Expr mutate(const Expr &expr) override {
    if (const auto known = named_.find(expr); known != named_.end()) return known->second;
    const bool is_trivial = expr.type().is_scalar() || expr.as<Broadcast>() != nullptr;
    if (is_trivial || expr.as<Variable>() != nullptr) return expr;
    // The passes that follow look for loads by their indices, and inside widenings.
    const bool is_kept_whole =
        expr.as<Load>() != nullptr || primitive_of(expr) == Primitive::widen_f16;
    Expr value = is_kept_whole ? expr : IRGraphMutator::mutate(expr);
    if (expr.as<Reinterpret>() != nullptr) return value;
    steps.push_back({unique_name("value"), value});
    return named_[expr] = Variable::make(expr.type(), steps.back().name);
  }

  std::vector<Step> steps;

 private:
  std::map<Expr, Expr, IRGraphDeepCompare> named_;
};

// Each operation runs as late as it can, which keeps the fewest values in registers.
std::vector<Step> steps_of(const Tile &copy, int end) {
  Linearise linearise;
  std::vector<Step> stores;
  for (const Stmt &store : copy.stores([&](const Expr &value) { return linearise.mutate(value); }))
    stores.push_back({.value = store.as<Store>()->value, .store = store, .time = end});
  std::vector<Step> &steps = linearise.steps;
  const auto lets = std::ssize(steps);
  steps.insert(steps.end(), stores.begin(), stores.end());
  for (auto step = steps.begin() + lets; step-- != steps.begin();) {
    step->time = end;
    for (const Step &later : std::span(step + 1, steps.end())) {
      if (expr_uses_var(later.value, step->name)) step->time = std::min(step->time, later.time - 1);
    }
  }
  return steps;
}

}  // namespace

Stmt overlapped(const Tile &tile, int lag) {
  std::vector<Step> steps;
  for (int end = 0; const Tile &copy : tile.copies())
    std::ranges::copy(steps_of(copy, end += lag), std::back_inserter(steps));
  std::ranges::stable_sort(steps, {}, &Step::time);
  Stmt code = Evaluate::make(0);
  for (const Step &step : std::views::reverse(steps)) {
    code = step.store.defined() ? Block::make(step.store, code)
                                : LetStmt::make(step.name, step.value, code);
  }
  return code;
}

}  // namespace sluice
