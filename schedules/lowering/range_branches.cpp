#include "schedules/lowering/range_branches.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

bool is_uniform(const Expr &vector) { return vector.as<Broadcast>() != nullptr; }

Tile sparing_registers(Tile tile) {
  const auto is_constant = [](const Expr &expr) {
    return is_uniform(expr) && expr.type().is_float() && is_const(expr);
  };
  for (const Expr &constant : tile.find(is_constant)) {
    tile = tile.replace(constant, primitive(Primitive::reloaded, constant.type(), {constant}));
  }
  return tile;
}

// Takes the tile with its tests for ordinary values passed, or else those for extreme ones.
Stmt branch(Tile tile, bool on_ordinary, const Branching &how, const TileCode &then,
            const Stmt &otherwise) {
  Expr passed;
  for (const Expr &test : tile.uses_of(Primitive::all_below)) {
    if (on_ordinary && is_among(test, how.postponed)) continue;
    // Ordinary values are below a limit; extreme ones have the limit below them.
    const std::vector<Expr> &args = test.as<Call>()->args;
    const bool is_tested = is_uniform(args[1]) == on_ordinary;
    tile = tile.replace(test, make_bool(is_tested, tile.lanes()));
    if (!is_tested) continue;
    const Expr answer = primitive(Primitive::all_below, Bool(), args);
    passed = passed.defined() ? passed && answer : answer;
  }
  if (!passed.defined()) return otherwise;
  return IfThenElse::make(common_subexpression_elimination(passed), then(tile),
                          Block::make(how.on_failure, otherwise));
}

}  // namespace

Tile with_range_guards(Tile tile) {
  for (const Expr &test : tile.uses_of(Primitive::all_below))
    tile = tile.replace(test, make_zero(test.type()));
  return tile;
}

Stmt branch_on_range(const Tile &tile, const Branching &how, const TileCode &if_ordinary) {
  const Tile guarded = with_range_guards(tile);
  // Masked lanes hold nothing that a branch could be taken on.
  if (tile.lanes() == 1 || tile.is_masked()) return guarded.code();
  Stmt unusual = how.guarded_lanes == 0 ? guarded.code()
                                        : sparing_registers(guarded).in_steps(how.guarded_lanes);
  // A tile is as narrow as this only for an op that is short of registers even without its guards.
  if (tile.lanes() <= how.guarded_lanes)
    return branch(sparing_registers(tile), true, how, if_ordinary, unusual);
  if (how.on_extremes) unusual = branch(tile, false, how, &Tile::code, unusual);
  return branch(tile, true, how, if_ordinary, unusual);
}

}  // namespace sluice
