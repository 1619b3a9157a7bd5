// A tile: the straight-line code that computes and stores one vector of each output.
#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

namespace sluice {

class Tile {
 public:
  using Expr = Halide::Expr;
  using Stmt = Halide::Internal::Stmt;

  // Replaces every tile in a loop nest.
  static Stmt rewrite_each(const Stmt &body, const std::function<Stmt(const Tile &)> &rewrite);

  [[nodiscard]] int lanes() const;
  [[nodiscard]] Expr value(size_t output) const { return outputs_.at(output).value; }

  // The distinct subexpressions that `matches` accepts.
  [[nodiscard]] std::vector<Expr> find(const std::function<bool(const Expr &)> &matches) const;
  [[nodiscard]] Tile replace(const Expr &old, const Expr &replacement) const;

  [[nodiscard]] bool is_masked() const;

  // The tile with one of its outputs alone, and the same for the first lane alone.
  [[nodiscard]] Tile only(size_t output) const;
  [[nodiscard]] Tile first_lane() const;

  // A loop over `count` lanes at a time. A masked tile can only go one by one.
  [[nodiscard]] Stmt in_steps(int count) const;

  // Computes every output before it stores any, since an output may be one of the inputs.
  [[nodiscard]] Stmt code() const;

 private:
  struct Output {
    Stmt store;  // for its buffer and alignment
    Expr value, index, predicate;
  };

  // Takes the stores out of a statement, with its lets substituted. False if it is not a tile.
  bool absorb(const Stmt &stmt);
  [[nodiscard]] Tile slice(const Expr &first, int count) const;
  [[nodiscard]] Tile transform(const std::function<Expr(const Expr &)> &change) const;

  std::vector<Output> outputs_;
};

}  // namespace sluice
