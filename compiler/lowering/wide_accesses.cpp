#include "compiler/lowering/wide_accesses.h"

#include <map>

#include "compiler/lowering/statements.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

Expr load_at(const Parameter &operand, const Expr &index) {
  const int lanes = index.type().lanes();
  return Load::make(operand.type().with_lanes(lanes), operand.name(), index, {}, operand,
                    const_true(lanes), {});
}

// Null for a stride that is known.
const Variable *unknown_stride(const Load &load) {
  const auto *ramp = load.index.as<Ramp>();
  return ramp == nullptr ? nullptr : ramp->stride.as<Variable>();
}

class JoinPairs : public IRMutator {
 public:
  std::map<std::string, Parameter> firsts;  // by the name of either operand of a pair

 protected:
  using IRMutator::visit;
  Expr visit(const Load *load) override {
    if (!is_paired(*load)) return IRMutator::visit(load);
    const Parameter &first = firsts.at(load->name);
    const int lanes = load->type.lanes();
    std::vector<int> picks(lanes);
    for (int i = 0; i < lanes; ++i) picks[i] = 2 * i + (load->name == first.name() ? 0 : 1);
    const Expr &index = load->index;
    return Shuffle::make({load_at(first, half(index, 0)), load_at(first, half(index, 1))}, picks);
  }

  Stmt visit(const Block *block) override {
    const auto *first = block->first.as<Store>();
    const auto *rest = block->rest.as<Block>();
    const auto *second = (rest == nullptr ? block->rest : rest->first).as<Store>();
    if (first == nullptr || second == nullptr || !is_paired(*first)) return IRMutator::visit(block);
    const int lanes = first->value.type().lanes();
    const auto store = [&](int part) {
      std::vector<int> picks(lanes);
      for (int i = 0; i < lanes; ++i) picks[i] = (part * lanes + i) / 2 + i % 2 * lanes;
      return Store::make(first->name, Shuffle::make({first->value, second->value}, picks),
                         half(first->index, part), first->param, const_true(lanes), {});
    };
    const Stmt pair = Block::make(store(0), store(1));
    return rest == nullptr ? pair : Block::make(pair, mutate(rest->rest));
  }

 private:
  bool is_paired(const auto &access) const {
    return firsts.contains(access.name) && access.index.type().is_vector();
  }

  // One of the two dense vectors that an index of stride 2 spans.
  static Expr half(const Expr &index, int part) {
    const int lanes = index.type().lanes();
    return Ramp::make(index.as<Ramp>()->base + part * lanes, 1, lanes);
  }
};

}  // namespace

Stmt with_loads_first(const Tile &tile, const TileCode &code, bool is_wide) {
  const std::vector<Expr> loads = tile.find([](const Expr &expr) {
    return expr.as<Load>() != nullptr && expr.as<Load>()->param.defined();
  });
  if (loads.empty()) return code(tile);
  Tile rest = tile;
  std::vector<std::string> names;
  std::vector<Stmt> dense;
  std::vector<Stmt> mixed;
  Expr all_dense;
  for (const Expr &expr : loads) {
    const Load &load = *expr.as<Load>();
    const std::string &name = names.emplace_back(unique_name("loaded"));
    rest = rest.replace(expr, Variable::make(load.type, name + "_value"));
    const Variable *stride = is_wide ? unknown_stride(load) : nullptr;
    const auto with_stride = [&](int known) {
      return store_local(
          name, simplify(stride == nullptr ? expr : substitute(stride->name, known, expr)));
    };
    dense.push_back(with_stride(1));
    mixed.push_back(dense.back());
    if (stride == nullptr) continue;
    all_dense = all_dense.defined() ? all_dense && Expr(stride) != 0 : Expr(stride) != 0;
    mixed.back() = IfThenElse::make(Expr(stride) == 0, with_stride(0), dense.back());
  }

  Stmt body = code(rest);
  for (size_t i = 0; i < loads.size(); ++i)
    body = LetStmt::make(names[i] + "_value", load_local(names[i], loads[i].type()), body);
  body = Block::make(!all_dense.defined()
                         ? Block::make(dense)
                         : IfThenElse::make(all_dense, Block::make(dense), Block::make(mixed)),
                     body);
  for (size_t i = 0; i < loads.size(); ++i)
    body = with_local(names[i], loads[i].type().element_of(), loads[i].type().lanes(), body);
  return body;
}

Stmt join_pairs(const Stmt &body, const std::vector<Parameter> &operands,
                const std::vector<int> &strides) {
  JoinPairs join;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (strides[i] != 2) continue;
    join.firsts[operands[i].name()] = join.firsts[operands.at(i + 1).name()] = operands[i];
    ++i;
  }
  return changed_by("joining pairs", body, join.mutate(body));
}

}  // namespace sluice
