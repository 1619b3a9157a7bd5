#include "compiler/lowering/instructions.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class SelectInstructions : public IRMutator {
 public:
  SelectInstructions(Bridge &bridge, const std::vector<Selector> &selectors)
      : bridge_(bridge), selectors_(selectors) {}

 protected:
  using IRMutator::visit;

  Expr visit(const Call *call) override {
    const std::optional<Primitive> which = primitive_of(Expr(call));
    if (!which) return IRMutator::visit(call);

    std::vector<std::pair<std::string, Expr>> lets;
    Exprs args;
    for (const Expr &arg : call->args) {
      const auto *uniform = arg.as<Broadcast>();
      Expr value = uniform == nullptr ? arg : uniform->value;
      if (!is_const(value)) {
        lets.emplace_back(unique_name("arg"), mutate(value));
        value = Variable::make(value.type(), lets.back().first);
      }
      args.push_back(uniform == nullptr ? value : Broadcast::make(value, uniform->lanes));
    }
    Expr result = select(*which, args);
    for (const auto &[name, value] : std::views::reverse(lets)) {
      result = Let::make(name, value, result);
    }
    return result;
  }

 private:
  Expr select(Primitive which, const Exprs &args) {
    for (const Selector &selector : selectors_) {
      if (Expr code = selector(bridge_, which, args); code.defined()) return code;
    }
    throw std::runtime_error("the target lacks " + name_of(which));
  }

  Bridge &bridge_;
  const std::vector<Selector> &selectors_;
};

// Lanes [begin, begin + count) of a vector, repeating its last lane past the end.
Expr padded_slice(const Expr &vector, int begin, int count) {
  if (vector.type().is_scalar()) return count == 1 ? vector : Broadcast::make(vector, count);
  std::vector<int> indices(count);
  for (int i = 0; i < count; ++i) indices[i] = std::min(begin + i, vector.type().lanes() - 1);
  return Shuffle::make({vector}, indices);
}

}  // namespace

Stmt select_instructions(const Stmt &body, Bridge &bridge, const std::vector<Selector> &selectors) {
  return SelectInstructions(bridge, selectors).mutate(body);
}

Expr per_register(int lanes, const Exprs &args,
                  const std::function<Expr(const Exprs &)> &operation) {
  const int total = args[0].type().lanes();
  Exprs results;
  for (int begin = 0; begin < total; begin += lanes) {
    Exprs slices;
    for (const Expr &arg : args) slices.push_back(padded_slice(arg, begin, lanes));
    results.push_back(operation(slices));
  }
  const Expr joined = Shuffle::make_concat(results);
  return joined.type().lanes() == total ? joined : padded_slice(joined, 0, total);
}

Expr per_register(Bridge &bridge, int lanes, const std::string &code, const Exprs &args) {
  return per_register(lanes, args, [&](const Exprs &slices) {
    return bridge.call(Float(32, lanes), code, slices);
  });
}

}  // namespace sluice
