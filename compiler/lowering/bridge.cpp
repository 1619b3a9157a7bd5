#include "compiler/lowering/bridge.h"

#include <algorithm>
#include <bit>
#include <sstream>

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

std::string llvm_type(const Type &type) {
  if (type.is_handle()) return "ptr";
  std::string element = type.is_float() ? "float" : "i" + std::to_string(type.bits());
  if (type.is_scalar()) return element;
  return "<" + std::to_string(type.lanes()) + " x " + element + ">";
}

Expr stack_slot(const Expr &value) {
  return Call::make(Handle(), Call::make_struct, {value}, Call::Intrinsic);
}

std::string define(const Type &result, std::string code, const std::vector<Expr> &args) {
  code = replace_all(code, "$R", llvm_type(result));
  code = replace_all(code, "$A", llvm_type(args[0].type()));
  code = replace_all(code, "$N", std::to_string(args[0].type().lanes()));
  std::ostringstream parameters;
  std::ostringstream loads;
  char name = 'a';
  for (const Expr &arg : args) {
    parameters << ", ptr %" << name << ".slot";
    loads << "  %" << name << " = load " << llvm_type(arg.type()) << ", ptr %" << name
          << ".slot, align 1\n";
    ++name;
  }
  return "(ptr %r.slot" + parameters.str() + ") alwaysinline {\n" + loads.str() + "  " + code +
         "\n  store " + llvm_type(result) + " %r, ptr %r.slot, align 1\n  ret ptr %r.slot\n}\n";
}

}  // namespace

Expr Bridge::call(const Type &result, const std::string &code, const std::vector<Expr> &args) {
  const std::string new_name = "sluice_bridge_" + std::to_string(names_by_definition_.size());
  const auto &name =
      names_by_definition_.emplace(define(result, code, args), new_name).first->second;

  std::vector<Expr> slots{stack_slot(make_zero(result))};
  for (const Expr &arg : args) slots.push_back(stack_slot(arg));
  const std::string pointer = unique_name("bridged");
  const Expr index = result.is_scalar() ? Expr(0) : Ramp::make(0, 1, result.lanes());
  return Let::make(pointer, Call::make(Handle(), name, slots, Call::Extern),
                   Load::make(result, pointer, index, {}, {}, const_true(result.lanes()), {}));
}

std::string Bridge::constant(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const auto index = std::ranges::find(constants_, bits) - constants_.begin();
  if (index == std::ssize(constants_)) constants_.push_back(bits);
  return "getelementptr (<4 x i32>, ptr @sluice_constants, i64 " + std::to_string(index) + ")";
}

std::string Bridge::definitions() const {
  std::ostringstream module;
  module << "@sluice_constants = private constant [" << constants_.size() << " x <4 x i32>] [";
  for (size_t i = 0; i < constants_.size(); ++i)
    module << (i == 0 ? "" : ", ") << "<4 x i32> splat (i32 " << constants_[i] << ")";
  module << "]\n";
  for (const auto &[definition, name] : names_by_definition_) {
    module << "define linkonce_odr ptr @" << name << definition << "\n";
  }
  return module.str();
}

}  // namespace sluice
