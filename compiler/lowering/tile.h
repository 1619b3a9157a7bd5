// A tile: the straight-line code that computes and stores one vector of each output.
#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

#include "generators/primitives.h"

namespace sluice {

class Tile;
using TileCode = std::function<Halide::Internal::Stmt(const Tile &)>;

class Tile {
 public:
  using Expr = Halide::Expr;
  using Stmt = Halide::Internal::Stmt;

  Tile() = default;

  // Replaces every tile in a loop nest.
  static Stmt rewrite_each(const Stmt &body, const TileCode &rewrite);

  // One tile that does the work of a nest of loops over `lanes` columns, with every stage inlined.
  static Tile inlined(const Stmt &loops, int lanes);

  [[nodiscard]] int lanes() const;

  // The distinct subexpressions that `matches` accepts.
  [[nodiscard]] std::vector<Expr> find(const std::function<bool(const Expr &)> &matches) const;
  [[nodiscard]] std::vector<Expr> uses_of(Primitive which) const;
  [[nodiscard]] Tile replace(const Expr &old, const Expr &replacement) const;

  [[nodiscard]] bool is_masked() const;
  // How many of the op's outputs it stores to. A stage's tile has none.
  [[nodiscard]] size_t output_buffers() const;

  // The iterations of an unrolled loop, each with one store to every buffer, and simplified.
  [[nodiscard]] std::vector<Tile> copies() const;
  // The stores alone, each of what `change` makes of its value.
  [[nodiscard]] std::vector<Stmt> stores(const std::function<Expr(const Expr &)> &change) const;

  // A loop over `count` lanes at a time. A masked tile can only go one by one.
  [[nodiscard]] Stmt in_steps(int count, const TileCode &step = &Tile::code) const;

  // Computes every output before it stores any, since an output may be one of the inputs.
  [[nodiscard]] Stmt code() const;

 private:
  struct Output {
    Stmt store;  // for its buffer and alignment
    Expr value, index, predicate;
  };

  // Takes the stores out of a statement that has nothing else, with its lets substituted.
  void absorb(const Stmt &stmt, Halide::Internal::Scope<Expr> &lets);
  explicit Tile(const Stmt &stores);
  [[nodiscard]] Tile simplified() const;
  [[nodiscard]] Tile slice(const Expr &first, int count) const;
  [[nodiscard]] Tile transform(const std::function<Expr(const Expr &)> &change) const;

  std::vector<Output> outputs_;
};

}  // namespace sluice
