#include "schedules/lowering/row_maximum.h"

#include "generators/primitives.h"
#include "schedules/lowering/range_branches.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

Expr row_maximum_in(const Tile &tile) {
  return tile
      .find([](const Expr &expr) {
        return expr.as<Call>() != nullptr &&
               primitive_of(expr.as<Call>()) == Primitive::row_maximum;
      })
      .at(0);
}

}  // namespace

Stmt in_two_passes(const Stmt &loops, int lanes, const std::function<Expr(const Expr &)> &combine,
                   const Expr &stores_row_value) {
  const Expr all = lanes == 1 ? Expr(0) : Ramp::make(0, 1, lanes);
  const Expr held = Load::make(Int(32, lanes), "maxima", all, {}, {}, const_true(lanes), {});
  const auto hold = [&](const Expr &value) {
    return Store::make("maxima", value, all, {}, const_true(lanes), {});
  };

  const Stmt find = Tile::rewrite_each(loops, [&](const Tile &tile) {
    const Expr candidates = row_maximum_in(with_range_guards(tile)).as<Call>()->args[0];
    return hold(Max::make(held, simplify(common_subexpression_elimination(candidates))));
  });
  const auto everywhere = [&](const Expr &scalar) {
    return lanes == 1 ? scalar : Broadcast::make(scalar, lanes);
  };
  Stmt use = Tile::rewrite_each(loops, [&](Tile tile) {
    tile = with_range_guards(tile);
    tile = tile.replace(row_maximum_in(tile), everywhere(Variable::make(Int(32), "row_maximum")));
    const Expr row_value =
        simplify(common_subexpression_elimination(tile.only(1).first_lane().value(0)));
    tile = tile.replace(tile.value(1), everywhere(Variable::make(row_value.type(), "row_value")));
    return LetStmt::make(
        "row_value", row_value,
        Block::make(tile.only(0).code(),
                    IfThenElse::make(stores_row_value, tile.only(1).first_lane().code())));
  });
  use = LetStmt::make("row_maximum", combine(held), use);
  return Allocate::make(
      "maxima", Int(32), MemoryType::Register, {lanes}, const_true(),
      Block::make({hold(make_zero(held.type())), find, use, Free::make("maxima")}));
}

}  // namespace sluice
