#include "halide/embedding.h"

#include <cmath>
#include <sstream>

#include "compiler/lowering/instructions.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

Expr has_nan_bits(const Expr &value) { return magnitude_bits(INFINITY) < magnitude_bits(value); }

Expr is_less_by_bits(const Expr &a, const Expr &b) {
  const auto rank = [](const Expr &value) {
    return select(reinterpret<int32_t>(value) < 0, -magnitude_bits(value), magnitude_bits(value));
  };
  return rank(a) < rank(b) && !has_nan_bits(a) && !has_nan_bits(b);
}

// What strict_float() cannot serve. abs() is never strict, and would tell LLVM that its operand is
// finite. The OpenCL back end fails on a vector of strict comparisons, or of is_nan().
class ThroughIntegers : public IRMutator {
 protected:
  using IRMutator::visit;

  Expr visit(const Call *call) override {
    if (call->is_intrinsic(Call::abs) && call->type.is_float())
      return magnitude(mutate(call->args[0]));
    // is_nan() has made its operand strict already.
    if (call->is_intrinsic(Call::strict_lt)) return mutate(call->args[0] < call->args[1]);
    return call->name == "is_nan_f32" ? has_nan_bits(mutate(call->args[0]))
                                      : IRMutator::visit(call);
  }

  Expr visit(const LT *less) override {
    const Expr a = mutate(less->a);
    const Expr b = mutate(less->b);
    if (!a.type().is_float()) return a < b;
    return select(target_has_feature(Target::OpenCL), is_less_by_bits(a, b), a < b);
  }
};

// An Expr cannot see its neighbours in a vector, so it knows no fact about a tile.
Expr select_all_but_mul_add(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which == Primitive::all_below || which == Primitive::all_above) return const_false();
  if (which == Primitive::mul_add || which == Primitive::fma)
    return mul_add(args[0], args[1], args[2]);
  return select_portable(bridge, which, args);
}

Expr selected(const Expr &formula, const Selector &selector) {
  Bridge unused;
  return select_instructions(Evaluate::make(formula), unused, {selector}).as<Evaluate>()->value;
}

}  // namespace

Expr Embedding::argument(const std::string &name, const Expr &value) {
  const auto refuse = [&](const auto &...cause) {
    std::ostringstream message;
    ((message << "sluice::halide::" << function_ << ": " << name) << ... << cause);
    // NOLINTNEXTLINE(bugprone-std-exception-baseclass): it is what Halide's users catch
    throw CompileError(message.str());
  };
  if (!value.defined()) refuse(" is undefined");
  const Type type = value.type();
  if (type.is_float() ? type.bits() > 32 : !is_const(value))
    refuse(" has type ", type, "; cast it to float");
  arguments_.emplace_back(unique_name(name), cast<float>(value));
  return Variable::make(Float(32), arguments_.back().first);
}

// Halide has no fma, and LLVM fuses nothing that is strict. So each mul_add is left to fast math.
// Embedded mathematics holds whether or not it is fused, and gives it only finite operands.
Expr Embedding::result(const Expr &formula) const {
  Expr code = selected(common_subexpression_elimination(formula), select_all_but_mul_add);
  code = selected(strict_float(ThroughIntegers().mutate(code)), select_portable);
  for (const auto &[name, value] : arguments_) code = Let::make(name, value, code);
  return code;
}

}  // namespace sluice
