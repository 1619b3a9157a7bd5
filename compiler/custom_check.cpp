#include "compiler/custom_check.h"

#include "compiler/pipeline.h"
#include "generators/stages.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

void require(bool holds, const std::string &otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

// The runtime cuts a call into pieces and may run it in place, so a result can depend only on the
// elements at its own position.
class ElementwiseCheck : public IRGraphVisitor {
 public:
  explicit ElementwiseCheck(const Func &func) : position_(func.function().args()) {
    require(!func.has_update_definition() && !func.is_extern(),
            plain_name(func.name()) + " must have a single, pure definition");
    for (const Expr &value : func.function().values()) include(value);
  }

 protected:
  using IRGraphVisitor::visit;

  void visit(const Variable *variable) override {
    require(std::ranges::find(position_, variable->name) == position_.end(),
            "its result may not depend on the position " + variable->name);
  }

  // The mathematics has tests for NaN that a custom op never reaches.
  void visit(const And *both) override {
    if (!is_const_zero(both->a)) IRGraphVisitor::visit(both);
  }

  void visit(const Call *call) override {
    if (call->call_type == Call::Halide || call->call_type == Call::Image) {
      require(!call->image.defined(), "it may not read the constant buffer " + call->name);
      const auto is_variable = [](const Expr &arg, const std::string &name) {
        return arg.as<Variable>() != nullptr && arg.as<Variable>()->name == name;
      };
      require(std::ranges::equal(call->args, position_, is_variable),
              "it may read " + plain_name(call->name) + " only at the element that it computes");
      return;
    }
    // Kernels are linked with no mathematical library, on a CPU or on a GPU.
    require(call->is_intrinsic() || primitive_of(Expr(call)),
            "not every target has " + call->name + "; build on sigmoid(), swish() and arithmetic");
    IRGraphVisitor::visit(call);
  }

 private:
  std::vector<std::string> position_;
};

void check_signature(const OpPipeline &op, const OpType &type) {
  require(op.pipeline.outputs().size() == 1, "it must have one output, which may be a Tuple");
  const auto parameters = std::ranges::count_if(op.arguments, &Argument::is_scalar);
  require(std::ssize(op.arguments) > parameters, "it must have a tensor input");
  require(op.operands.size() <= kMaxOperands && parameters <= kMaxParameters,
          "it may have at most " + std::to_string(kMaxOperands) + " tensors and " +
              std::to_string(kMaxParameters) + " scalars");
  for (const Argument &input : op.arguments) {
    require(!input.is_scalar() || input.type == Float(32),
            "the scalar " + plain_name(input.name) + " must be a float");
  }
  for (const Parameter &operand : op.operands) {
    const std::string name = plain_name(operand.name());
    require(operand.type() == storage_type(type.element) && operand.dimensions() == 2,
            name + " must be a TensorInput or TensorOutput that is given to hold_elements()");
    require(name != "weights", "the name weights is reserved for routing weights");
  }
}

}  // namespace

void check_custom_op(const OpEntry &op) {
  const auto refusal = [&](const char *cause) {
    return std::runtime_error("the generator " + op.name + " cannot be an op: " + cause);
  };
  try {
    require(op.is_custom, "Sluice has an op of that name");
    const Target host = get_host_target();
    const auto generator = GeneratorRegistry::create(op.name, GeneratorContext(host));
    require(dynamic_cast<Stages *>(generator.get()) != nullptr,
            "it must derive from sluice::CustomOp");
    for (const OpType &type : op.types) {
      const OpPipeline pipeline(op, type, host);
      check_signature(pipeline, type);
      for (const Func &stage : pipeline.stages) ElementwiseCheck{stage};
      ElementwiseCheck{pipeline.output};
    }
  } catch (const Halide::Error &error) {
    throw refusal(error.what());
  } catch (const std::runtime_error &error) {
    throw refusal(error.what());
  }
}

}  // namespace sluice
