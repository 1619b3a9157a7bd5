#include "compiler/lowering/range_branches.h"

#include "compiler/lowering/overlap.h"
#include "compiler/lowering/statements.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

Tile sparing_registers(Tile tile, const Branching &how) {
  if (!how.spares_registers || tile.lanes() > how.guarded_lanes) return tile;
  const auto is_constant = [](const Expr &expr) {
    return expr.as<Broadcast>() != nullptr && expr.type().is_float() && is_const(expr);
  };
  for (const Expr &constant : tile.find(is_constant))
    tile = tile.replace(constant, primitive(Primitive::reloaded, constant.type(), {constant}));
  const int lanes = tile.lanes();
  for (int index = 0; const std::string &name : how.parameters) {
    tile = tile.replace(
        Broadcast::make(Variable::make(Float(32), name), lanes),
        primitive(Primitive::parameter, Float(32, lanes), {Broadcast::make(index++, lanes)}));
  }
  return tile;
}

// Takes the facts of one kind as true, and any others as false.
Tile assuming(Tile tile, std::optional<Primitive> holds) {
  for (const Primitive kind : {Primitive::all_below, Primitive::all_above}) {
    for (const Expr &fact : tile.uses_of(kind))
      tile = tile.replace(fact, make_bool(kind == holds, fact.type().lanes()));
  }
  return tile;
}

// Tests all the facts of one kind. Targets only select all_below.
Stmt branch(const Tile &whole, Primitive kind, const Branching &how, const Stmt &then,
            const Stmt &otherwise) {
  std::vector<std::vector<Expr>> tests;
  for (const Expr &fact : whole.uses_of(kind)) {
    std::vector<Expr> args = fact.as<Call>()->args;
    if (kind == Primitive::all_above) std::swap(args[0], args[1]);
    // Values with two limits need only the lower.
    const auto same = std::ranges::find_if(
        tests, [&](const std::vector<Expr> &test) { return graph_equal(test[0], args[0]); });
    if (same == tests.end()) {
      tests.push_back(args);
    } else {
      same->back() = simplify(min(same->back(), args[1]));
    }
  }
  Expr passed;
  for (const std::vector<Expr> &args : tests) {
    const Expr answer = primitive(Primitive::all_below, Bool(), args);
    passed = passed.defined() ? passed && answer : answer;
  }
  if (!passed.defined()) return otherwise;
  return IfThenElse::make(common_subexpression_elimination(passed), then,
                          Block::make(how.on_failure, otherwise));
}

}  // namespace

Tile with_range_guards(const Tile &tile) { return assuming(tile, std::nullopt); }

Stmt branch_on_range(const Stmt &scheduled, const Tile &whole, const Branching &how) {
  const auto code = [&](const Tile &tile) { return sparing_registers(tile, how).code(); };
  const auto relying_on = [&](std::optional<Primitive> holds) {
    const auto rewrite = [&](const Tile &tile) {
      // In place, the later of two such tiles would read what the earlier had overwritten.
      if (tile.output_buffers() != 0 && tile.output_buffers() != whole.output_buffers())
        throw std::runtime_error("the schedule stores the outputs apart");
      const Tile known = assuming(tile, holds);
      return how.lag == 0 ? code(known) : overlapped(known, how.lag);
    };
    return changed_by("the range branch", scheduled, Tile::rewrite_each(scheduled, rewrite));
  };
  // Masked lanes hold nothing that a branch could be taken on.
  if (whole.lanes() == 1 || whole.is_masked() || whole.uses_of(Primitive::all_below).empty())
    return relying_on(std::nullopt);
  Stmt unusual = with_range_guards(whole).in_steps(how.guarded_lanes, code);
  // A tile is that narrow only for an op that is short of registers even without a third branch.
  const bool is_cramped = how.spares_registers && whole.lanes() <= how.guarded_lanes;
  if (how.extreme_lanes != 0 && !is_cramped) {
    unusual = branch(whole, Primitive::all_above, how,
                     assuming(whole, Primitive::all_above).in_steps(how.extreme_lanes), unusual);
  }
  return branch(whole, Primitive::all_below, how, relying_on(Primitive::all_below), unusual);
}

}  // namespace sluice
