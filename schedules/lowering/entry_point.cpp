#include "schedules/lowering/entry_point.h"

#include <cstddef>
#include <map>

#include "runtime/kernel.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

Expr load(const Type &type, const std::string &array, size_t index) {
  return Load::make(type, array, static_cast<int>(index), {}, {}, const_true(), {});
}

Expr operand_field(size_t operand, size_t offset) {
  return load(Int(64), "operands", (operand * sizeof(Operand) + offset) / sizeof(int64_t));
}

class ReplaceBufferQueries : public IRMutator {
 public:
  std::map<std::string, size_t> operands;  // by the name of the halide_buffer_t

 protected:
  using IRMutator::visit;

  Expr visit(const Call *call) override {
    const auto *buffer = call->args.empty() ? nullptr : call->args[0].as<Variable>();
    if (buffer == nullptr || !operands.contains(buffer->name)) return IRMutator::visit(call);
    const size_t operand = operands.at(buffer->name);
    if (call->name == Call::buffer_get_host) {
      const Expr address = operand_field(operand, offsetof(Operand, address));
      return reinterpret(call->type, cast<uint64_t>(address));
    }
    const bool is_col = call->args.size() > 1 && is_const_zero(call->args[1]);
    if (call->name == Call::buffer_get_extent) {
      return Variable::make(Int(32), is_col ? "cols" : "rows");
    }
    if (call->name == Call::buffer_get_stride) {
      const size_t field = is_col ? offsetof(Operand, col_stride) : offsetof(Operand, row_stride);
      return cast<int32_t>(operand_field(operand, field));
    }
    // Minima are zero, and the rest only fed the checks that the runtime makes instead.
    return make_zero(call->type);
  }
};

LoweredArgument scalar_argument(const std::string &name, const Type &type) {
  return {name, Argument::InputScalar, type, 0, {}};
}

}  // namespace

LoweredFunc entry_point(const LoweredFunc &lowered) {
  ReplaceBufferQueries replace;
  Stmt body = lowered.body;
  size_t parameters = 0;
  for (const LoweredArgument &arg : lowered.args) {
    if (arg.is_buffer()) {
      replace.operands.emplace(arg.name + ".buffer", replace.operands.size());
    } else {
      body = LetStmt::make(arg.name, load(arg.type, "parameters", parameters++), body);
    }
  }
  const std::vector<LoweredArgument> args{
      scalar_argument("operands", Handle()), scalar_argument("cols", Int(32)),
      scalar_argument("rows", Int(32)), scalar_argument("parameters", Handle())};
  return {lowered.name, args, replace.mutate(body), LinkageType::External};
}

}  // namespace sluice
