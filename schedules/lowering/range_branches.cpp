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

// Folds a vector into one register, which leaves a single comparison for the whole tile.
Expr fold(const Expr &vector, int lanes, Expr (*combine)(Expr, Expr)) {
  Expr folded = Shuffle::make_slice(vector, 0, 1, lanes);
  for (int begin = lanes; begin < vector.type().lanes() && !is_uniform(vector); begin += lanes) {
    folded = combine(folded, Shuffle::make_slice(vector, begin, 1, lanes));
  }
  return folded;
}

Expr passes(const Expr &test, Bridge &bridge, int lanes) {
  const std::vector<Expr> &args = test.as<Call>()->args;
  const std::string each = lanes == 1 ? "i1" : "<$N x i1>";
  const Expr fails =
      bridge.call(Int(32),
                  "%each = icmp sge $A %a, %b\n"
                  "  %mask = bitcast " +
                      each +
                      " %each to i$N\n"
                      "  %any = icmp ne i$N %mask, 0\n"
                      "  %rare = call i1 @llvm.expect(i1 %any, i1 false)\n"
                      "  %r = zext i1 %rare to i32",
                  {common_subexpression_elimination(fold(args[0], lanes, Max::make)),
                   common_subexpression_elimination(fold(args[1], lanes, Min::make))});
  return fails == 0;
}

}  // namespace

Tile with_range_guards(Tile tile) {
  for (const Expr &test : range_tests(tile)) tile = tile.replace(test, make_zero(test.type()));
  return tile;
}

Stmt branch_on_range(const Tile &tile, Bridge &bridge, int register_bytes, size_t branches) {
  std::vector<Expr> tests = range_tests(tile);
  tests.resize(std::min(tests.size(), branches));
  // Masked lanes hold nothing that a branch could be taken on.
  if (tests.empty() || tile.lanes() == 1 || tile.is_masked()) {
    return with_range_guards(tile).code();
  }
  const int register_lanes =
      std::max(1, register_bytes / tests[0].as<Call>()->args[0].type().bytes());
  const int lanes = tile.lanes() % register_lanes == 0 ? register_lanes : tile.lanes();
  Stmt code = with_range_guards(tile).code();
  for (const Expr &test : std::views::reverse(tests)) {
    const Tile passed = with_range_guards(tile.replace(test, make_one(test.type())));
    code = IfThenElse::make(passes(test, bridge, lanes), passed.code(), code);
  }
  return code;
}

}  // namespace sluice
