#include "schedules/lowering/fission.h"

#include <algorithm>

#include "schedules/lowering/statements.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// The array "midway" has a place for each value of each of a block's tiles.
class Halves {
 public:
  Halves(const Tile &whole, const Expr &slot) : second(whole) {
    const std::vector<Expr> values = whole.uses_of(Primitive::midway);
    const int lanes = whole.lanes();
    floats = static_cast<int>(values.size()) * lanes;
    std::vector<Stmt> stores;
    for (int begin = 0; const Expr &value : values) {
      const Expr index = Ramp::make(slot * floats + std::exchange(begin, begin + lanes), 1, lanes);
      stores.push_back(Store::make("midway", value, index, {}, const_true(lanes), {}));
      second = second.replace(
          value, Load::make(value.type(), "midway", index, {}, {}, const_true(lanes), {}));
    }
    first = Tile::of(Block::make(stores));
  }

  Tile first, second;
  int floats;  // kept for one tile
};

// The range tests that the midway values do not depend on.
std::vector<Expr> late_tests(const Tile &tile, const Tile &first_half) {
  const std::vector<Expr> early = first_half.uses_of(Primitive::all_below);
  std::vector<Expr> tests = tile.uses_of(Primitive::all_below);
  std::erase_if(tests, [&](const Expr &test) { return is_among(test, early); });
  return tests;
}

}  // namespace

Stmt with_fission(const For &loop, const Tile &tile, const Stmt &first, int elements,
                  const Branching &how) {
  const int tiles = std::max(elements / tile.lanes(), 1);
  const Expr slot = Variable::make(Int(32), "slot");
  const auto mark = [&](int is_pending) {
    return Store::make("pending", is_pending, slot, {}, const_true(), {});
  };
  const Expr is_pending = Load::make(Int(32), "pending", slot, {}, {}, const_true(), {}) != 0;

  Halves halves(tile, slot);
  Branching early = how;
  early.postponed = late_tests(tile, halves.first);
  const Stmt begin = branch_on_range(tile, early, [&](const Tile &ordinary) {
    halves = Halves(ordinary.simplified(), slot);
    return Block::make(halves.first.code(), mark(1));
  });
  const Stmt finish = IfThenElse::make(is_pending, branch_on_range(halves.second, how));

  const Expr start = Variable::make(Int(32), "block") * tiles;
  const auto each_tile = [&](const Stmt &body) {
    return serial_loop("slot", min(loop.extent - start, tiles),
                       LetStmt::make(loop.name, loop.min + start + slot, body));
  };
  const Stmt blocks =
      serial_loop("block", (loop.extent + tiles - 1) / tiles,
                  Block::make(each_tile(Block::make({first, mark(0), begin})), each_tile(finish)));
  return with_local("pending", Int(32), tiles,
                    with_local("midway", Float(32), halves.floats * tiles, blocks));
}

}  // namespace sluice
