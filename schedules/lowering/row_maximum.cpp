#include "schedules/lowering/row_maximum.h"

#include "schedules/lowering/range_branches.h"
#include "schedules/lowering/statements.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

Expr maximum_in(const Tile &tile) { return tile.uses_of(Primitive::row_maximum).at(0); }

Tile with_scalar(const Tile &tile, const Expr &uniform, const Expr &scalar) {
  return tile.replace(uniform, tile.lanes() == 1 ? scalar : Broadcast::make(scalar, tile.lanes()));
}

}  // namespace

Stmt with_row_maximum(const Stmt &loops, int lanes,
                      const std::function<Expr(const Expr &)> &combine, const Stmt &body) {
  const Expr all = lanes == 1 ? Expr(0) : Ramp::make(0, 1, lanes);
  const Expr held = Load::make(Int(32, lanes), "maxima", all, {}, {}, const_true(lanes), {});
  const auto hold = [&](const Expr &value) {
    return Store::make("maxima", value, all, {}, const_true(lanes), {});
  };

  const Stmt find = Tile::rewrite_each(loops, [&](const Tile &tile) {
    const Expr candidates = maximum_in(with_range_guards(tile)).as<Call>()->args[0];
    return hold(Max::make(held, simplify(common_subexpression_elimination(candidates))));
  });
  return with_local("maxima", Int(32), lanes,
                    Block::make({hold(make_zero(held.type())), find,
                                 LetStmt::make("row_maximum", combine(held), body)}));
}

Expr row_value(const Tile &tile) {
  const Tile known = with_scalar(tile, maximum_in(tile), Variable::make(Int(32), "row_maximum"));
  return simplify(common_subexpression_elimination(known.only(1).first_lane().value(0)));
}

Tile given_row_value(const Tile &tile, const Expr &value) {
  return with_range_guards(with_scalar(tile, tile.value(1), value));
}

}  // namespace sluice
