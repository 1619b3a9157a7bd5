#include "schedules/lowering/range_branches.h"

#include <algorithm>
#include <ranges>

#include "generators/primitives.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

bool is_uniform(const Expr &vector) { return vector.as<Broadcast>() != nullptr; }

std::vector<Expr> range_tests(const Tile &tile) {
  std::vector<Expr> tests = tile.find([](const Expr &expr) {
    return expr.as<Call>() != nullptr && primitive_of(expr.as<Call>()) == Primitive::all_below;
  });
  // Ordinary values are those below a limit; saturated ones have the limit below them.
  std::ranges::stable_partition(
      tests, [](const Expr &test) { return is_uniform(test.as<Call>()->args[1]); });
  return tests;
}

Stmt sparing_registers(Tile tile, int lanes) {
  const auto is_constant = [](const Expr &expr) {
    return is_uniform(expr) && expr.type().is_float() && is_const(expr);
  };
  for (const Expr &constant : tile.find(is_constant)) {
    tile = tile.replace(constant, primitive(Primitive::reloaded, constant.type(), {constant}));
  }
  return tile.in_steps(lanes);
}

// The test as one answer for the whole tile.
Expr passes(const Expr &test) {
  return common_subexpression_elimination(
      primitive(Primitive::all_below, Bool(), test.as<Call>()->args));
}

}  // namespace

Tile with_range_guards(Tile tile) {
  for (const Expr &test : range_tests(tile)) tile = tile.replace(test, make_zero(test.type()));
  return tile;
}

Stmt branch_on_range(const Tile &tile, const Branching &how) {
  std::vector<Expr> tests = range_tests(tile);
  tests.resize(std::min(tests.size(), how.branches));
  // Masked lanes hold nothing that a branch could be taken on.
  if (tests.empty() || tile.lanes() == 1 || tile.is_masked()) {
    return with_range_guards(tile).code();
  }
  Stmt code = how.guarded_lanes == 0
                  ? with_range_guards(tile).code()
                  : sparing_registers(with_range_guards(tile), how.guarded_lanes);
  for (const Expr &test : std::views::reverse(tests)) {
    const Tile passed = with_range_guards(tile.replace(test, make_one(test.type())));
    code = IfThenElse::make(passes(test), passed.code(), code);
  }
  return code;
}

}  // namespace sluice
