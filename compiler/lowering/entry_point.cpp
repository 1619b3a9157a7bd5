#include "compiler/lowering/entry_point.h"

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

class ReplaceBufferQueries : public IRMutator {
 public:
  ArgumentSource source;
  std::vector<int> sizes;
  std::map<std::string, size_t> operands;  // by the name of the halide_buffer_t

 protected:
  using IRMutator::visit;

  Stmt visit(const LetStmt *let) override {
    const bool keeps_name = !source.address && operands.contains(let->name + ".buffer");
    return keeps_name ? mutate(let->body) : IRMutator::visit(let);
  }

  Expr visit(const Call *call) override {
    const auto *buffer = call->args.empty() ? nullptr : call->args[0].as<Variable>();
    if (buffer == nullptr || !operands.contains(buffer->name)) return IRMutator::visit(call);
    const size_t operand = operands.at(buffer->name);
    if (call->name == Call::buffer_get_host) {
      return source.address(operand, sizes.at(operand));
    }
    const bool is_col = call->args.size() > 1 && is_const_zero(call->args[1]);
    if (call->name == Call::buffer_get_extent) {
      return Variable::make(Int(32), is_col ? "cols" : "rows");
    }
    if (call->name == Call::buffer_get_stride) return source.stride(operand, is_col);
    // Minima are zero, and the rest only fed the checks that the runtime makes instead.
    return make_zero(call->type);
  }
};

LoweredArgument scalar_argument(const std::string &name, const Type &type) {
  return {name, Argument::InputScalar, type, 0, {}};
}

}  // namespace

Expr operand_field(size_t operand, size_t offset) {
  return load(Int(64), "operands", (operand * sizeof(Operand) + offset) / sizeof(int64_t));
}

ArgumentSource kernel_function_arguments() {
  return {
      .address =
          [](size_t operand, int /*element_size*/) {
            return reinterpret(Handle(),
                               cast<uint64_t>(operand_field(operand, offsetof(Operand, address))));
          },
      .stride =
          [](size_t operand, bool of_cols) {
            const size_t field =
                of_cols ? offsetof(Operand, col_stride) : offsetof(Operand, row_stride);
            return cast<int32_t>(operand_field(operand, field));
          },
      .parameter = [](size_t index) { return load(Float(32), "parameters", index); },
  };
}

Stmt bind_arguments(const LoweredFunc &lowered, const ArgumentSource &source) {
  ReplaceBufferQueries replace;
  replace.source = source;
  Stmt body = lowered.body;
  size_t parameters = 0;
  for (const LoweredArgument &arg : lowered.args) {
    if (arg.is_buffer()) {
      replace.sizes.push_back(arg.type.bytes());
      replace.operands.emplace(arg.name + ".buffer", replace.operands.size());
    } else {
      body = LetStmt::make(arg.name, source.parameter(parameters++), body);
    }
  }
  return replace.mutate(body);
}

LoweredFunc kernel_function(const std::string &name, const Stmt &body) {
  const std::vector<LoweredArgument> args{
      scalar_argument("operands", Handle()), scalar_argument("cols", Int(32)),
      scalar_argument("rows", Int(32)), scalar_argument("parameters", Handle())};
  return {name, args, body, LinkageType::External};
}

}  // namespace sluice
