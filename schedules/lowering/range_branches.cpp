#include "schedules/lowering/range_branches.h"

#include "generators/primitives.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

bool is_uniform(const Expr &vector) { return vector.as<Broadcast>() != nullptr; }

std::vector<Expr> range_tests(const Tile &tile) {
  return tile.find([](const Expr &expr) {
    return expr.as<Call>() != nullptr && primitive_of(expr.as<Call>()) == Primitive::all_below;
  });
}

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
Stmt branch(Tile tile, bool on_ordinary, const Stmt &otherwise) {
  Expr passed;
  for (const Expr &test : range_tests(tile)) {
    // Ordinary values are below a limit; extreme ones have the limit below them.
    const std::vector<Expr> &args = test.as<Call>()->args;
    if (is_uniform(args[1]) != on_ordinary) continue;
    const Expr answer = primitive(Primitive::all_below, Bool(), args);
    passed = passed.defined() ? passed && answer : answer;
    tile = tile.replace(test, make_one(test.type()));
  }
  if (!passed.defined()) return otherwise;
  return IfThenElse::make(common_subexpression_elimination(passed), with_range_guards(tile).code(),
                          otherwise);
}

}  // namespace

Tile with_range_guards(Tile tile) {
  for (const Expr &test : range_tests(tile)) tile = tile.replace(test, make_zero(test.type()));
  return tile;
}

Stmt branch_on_range(const Tile &tile, const Branching &how) {
  const Tile guarded = with_range_guards(tile);
  // Masked lanes hold nothing that a branch could be taken on.
  if (tile.lanes() == 1 || tile.is_masked()) return guarded.code();
  if (how.guarded_lanes == 0)
    return branch(tile, true,
                  how.on_extremes ? branch(tile, false, guarded.code()) : guarded.code());
  const Stmt general = sparing_registers(guarded).in_steps(how.guarded_lanes);
  // A tile is as narrow as this only for an op that is short of registers even without its guards.
  if (tile.lanes() <= how.guarded_lanes) return branch(sparing_registers(tile), true, general);
  return branch(tile, true, how.on_extremes ? branch(tile, false, general) : general);
}

}  // namespace sluice
