#include "compiler/lowering/experts.h"

#include <map>

#include "compiler/lowering/statements.h"
#include "runtime/scale_layout.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

Expr is_present(const ExtraOperand &operand) {
  return (variable("present") & (1 << operand.index)) != 0;
}

Expr first_element(const ExtraOperand &operand) {
  return Load::make(operand.type, operand.name, 0, {}, {}, const_true(), {});
}

// Unlike select(), it evaluates one side only.
Expr either(const Expr &condition, const Expr &then, const Expr &otherwise) {
  return Call::make(then.type(), Call::if_then_else, {condition, then, otherwise},
                    Call::PureIntrinsic);
}

class OptionalLoads : public IRMutator {
 public:
  explicit OptionalLoads(ExtraOperand operand) : operand_(std::move(operand)) {}

 protected:
  using IRMutator::visit;
  Expr visit(const Load *load) override {
    if (load->name != operand_.name) return IRMutator::visit(load);
    return either(is_present(operand_) && 0 < variable("cols"), load, 1.0F);
  }

 private:
  ExtraOperand operand_;
};

class ShiftAccesses : public IRMutator {
 public:
  std::map<std::string, Expr> offsets;  // by buffer

 protected:
  using IRMutator::visit;
  Expr visit(const Load *load) override {
    if (!offsets.contains(load->name)) return IRMutator::visit(load);
    return Load::make(load->type, load->name, shifted(*load), {}, load->param, load->predicate, {});
  }
  Stmt visit(const Store *store) override {
    if (!offsets.contains(store->name)) return IRMutator::visit(store);
    return Store::make(store->name, mutate(store->value), shifted(*store), store->param,
                       store->predicate, {});
  }

 private:
  // A dense index must stay a ramp.
  Expr shifted(const auto &access) const {
    const Expr &offset = offsets.at(access.name);
    const auto *ramp = access.index.template as<Ramp>();
    return ramp == nullptr ? access.index + offset
                           : Ramp::make(offset + ramp->base, ramp->stride, ramp->lanes);
  }
};

Expr col_stride(const Parameter &operand) {
  const Expr buffer = Variable::make(type_of<halide_buffer_t *>(), operand.name() + ".buffer");
  return Call::make(Int(32), Call::buffer_get_stride, {buffer, 0}, Call::Extern);
}

}  // namespace

Stmt with_live_rows(const Stmt &body, const ExtraOperand &counts) {
  const Expr rows = variable("rows");
  const Expr counted = max(first_element(counts), 0) - variable("first_row");
  return LetStmt::make(
      "all_rows", rows,
      LetStmt::make("rows", either(is_present(counts), min(counted, rows), rows), body));
}

Stmt with_optional_weights(const Stmt &body, const ExtraOperand &weights) {
  return changed_by("making the weights optional", body, OptionalLoads(weights).mutate(body));
}

// Nobody has checked a scale that is in memory, so one that is not valid becomes NaN.
Stmt with_scale_from_memory(const Stmt &body, const std::string &parameter,
                            const ExtraOperand &given) {
  const Expr bits = first_element(given);
  const Expr infinity = reinterpret<int32_t>(Float(32).max());
  const Expr loaded = reinterpret<float>(select(0 < bits && bits < infinity, bits, Int(32).max()));
  return LetStmt::make("found_scale",
                       either(is_present(given), loaded, Variable::make(Float(32), parameter)),
                       substitute(parameter, Variable::make(Float(32), "found_scale"), body));
}

Stmt in_groups(const Stmt &body, const std::vector<Parameter> &operands, int codes_in_byte,
               const std::string &scale, const ExtraOperand &scales) {
  const Expr row = variable("thread_y");
  const Expr group = variable("group");
  const Expr first_col = group * variable("group_cols");
  const Expr is_live = row < variable("rows");

  ShiftAccesses shift;
  for (const Parameter &operand : operands) shift.offsets[operand.name()] = first_col;
  shift.offsets[operands.back().name()] = first_col / codes_in_byte;
  for (const Parameter &operand : operands) shift.offsets[operand.name()] *= col_stride(operand);

  const ScaleLayout<Expr> layout{variable("scale_row_stride"), variable("scale_group_stride"),
                                 variable("tile_mask"), variable("word_mask")};
  const Expr is_padding_row = variable("all_rows") <= row && row < variable("row_threads");
  const Expr is_stored =
      variable("thread_x") == 0 && group < variable("padded_groups") && (is_live || is_padding_row);
  Stmt code = replace_named<Store>(shift.mutate(body), scale, [&](const Store &computed) {
    const Expr value = select(is_live && group < variable("groups"), load_local(scale, scales.type),
                              make_zero(scales.type));
    return Block::make(&computed, IfThenElse::make(is_stored, Store::make(scales.name, value,
                                                                          layout.index(row, group),
                                                                          {}, const_true(), {})));
  });
  const Expr cols = clamp(variable("cols") - first_col, 0, variable("group_cols"));
  code = LetStmt::make("cols", select(is_live, cols, 0), code);
  code = LetStmt::make("thread_x", variable("thread_x") & (variable("col_threads") - 1), code);
  return LetStmt::make("group",
                       cast<int32_t>(cast<uint32_t>(variable("thread_x")) >>
                                     cast<uint32_t>(variable("col_threads_log2"))),
                       code);
}

}  // namespace sluice
