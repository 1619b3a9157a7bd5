#include "compiler/lowering/tile.h"

#include <map>
#include <ranges>
#include <set>
#include <stdexcept>

#include "compiler/lowering/statements.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// A tile's expressions are graphs with much sharing, so each traversal visits a node once.
class Rewrite : public IRGraphMutator {
 public:
  // Returns an undefined Expr to descend into a node.
  using Rule = std::function<Expr(const Expr &)>;
  explicit Rewrite(Rule rule) : rule_(std::move(rule)) {}

  using IRGraphMutator::mutate;
  Expr mutate(const Expr &expr) override {
    if (const auto known = expr_replacements.find(expr); known != expr_replacements.end()) {
      return known->second;
    }
    const Expr replacement = rule_(expr);
    if (!replacement.defined()) return IRGraphMutator::mutate(expr);
    return expr_replacements[expr] = replacement;
  }

 private:
  Rule rule_;
};

// `count` lanes of an expression whose only operations across lanes are ramps and broadcasts.
Expr some_lanes(const Expr &expr, const Expr &first, int count, Rewrite &descend) {
  if (expr.type().is_scalar()) return expr;
  const Type type = expr.type().with_lanes(count);
  if (const auto *same = expr.as<Broadcast>())
    return count == 1 ? same->value : Broadcast::make(same->value, count);
  if (const auto *ramp = expr.as<Ramp>()) {
    const Expr base = ramp->base + ramp->stride * cast(type.element_of(), first);
    return count == 1 ? base : Ramp::make(base, ramp->stride, count);
  }
  if (const auto *cast = expr.as<Cast>()) return Cast::make(type, descend.mutate(cast->value));
  if (const auto *bits = expr.as<Reinterpret>())
    return Reinterpret::make(type, descend.mutate(bits->value));
  if (const auto *load = expr.as<Load>()) {
    return Load::make(type, load->name, descend.mutate(load->index), {}, load->param,
                      const_true(count), {});
  }
  const auto *call = expr.as<Call>();
  if (call == nullptr) return {};
  std::vector<Expr> args;
  for (const Expr &arg : call->args) args.push_back(descend.mutate(arg));
  return Call::make(type, call->name, args, call->call_type);
}

bool only_stores(const Stmt &stmt) {
  if (const auto *block = stmt.as<Block>())
    return only_stores(block->first) && only_stores(block->rest);
  if (const auto *let = stmt.as<LetStmt>()) return only_stores(let->body);
  return stmt.as<Store>() != nullptr || is_no_op(stmt);
}

// Leaves only the lets and stores of each loop's first iteration.
class FirstIterations : public IRMutator {
 protected:
  using IRMutator::visit;
  Stmt visit(const For *loop) override {
    return LetStmt::make(loop->name, loop->min, mutate(loop->body));
  }
  Stmt visit(const Allocate *stage) override { return mutate(stage->body); }
  Stmt visit(const ProducerConsumer *stage) override { return mutate(stage->body); }
};

}  // namespace

Stmt Tile::rewrite_each(const Stmt &body, const TileCode &rewrite) {
  struct Search : IRMutator {
    TileCode rewrite;
    using IRMutator::mutate;
    Stmt mutate(const Stmt &stmt) override {
      if (!stmt.defined() || !only_stores(stmt)) return IRMutator::mutate(stmt);
      const Tile tile(stmt);
      return tile.outputs_.empty() ? stmt : rewrite(tile);
    }
  } search;
  search.rewrite = rewrite;
  return search.mutate(body);
}

// Every stage is elementwise, so its first store shows what it does for any column.
Tile Tile::inlined(const Stmt &loops, int lanes) {
  const Stmt stores = FirstIterations().mutate(loops);
  if (!only_stores(stores)) throw std::runtime_error("a tile's loops hold more than stores");
  const Tile firsts(stores);
  std::map<std::string, Expr> stored;
  Rewrite widen([&](const Expr &expr) {
    const auto *load = expr.as<Load>();
    const bool is_of_stage = load != nullptr && stored.contains(load->name);
    return is_of_stage ? stored.at(load->name) : some_lanes(expr, 0, lanes, widen);
  });
  Tile whole;
  for (const auto &[store, value, index, predicate] : firsts.outputs_) {
    const auto [entry, is_first] = stored.emplace(store.as<Store>()->name, widen.mutate(value));
    if (is_first && store.as<Store>()->param.defined())
      whole.outputs_.push_back({store, entry->second, widen.mutate(index), const_true(lanes)});
  }
  return whole.simplified();
}

Tile Tile::simplified() const {
  return transform([](const Expr &expr) {
    return substitute_in_all_lets(simplify(common_subexpression_elimination(expr)));
  });
}

std::vector<Tile> Tile::copies() const {
  std::vector<Tile> copies;
  for (const Tile whole = simplified(); const Output &output : whole.outputs_) {
    if (output.store.as<Store>()->name == outputs_[0].store.as<Store>()->name)
      copies.emplace_back();
    copies.back().outputs_.push_back(output);
  }
  return copies;
}

std::vector<Stmt> Tile::stores(const std::function<Expr(const Expr &)> &change) const {
  std::vector<Stmt> stores;
  stores.reserve(outputs_.size());
  for (const auto &[original, value, index, predicate] : outputs_) {
    const auto *store = original.as<Store>();
    stores.push_back(
        Store::make(store->name, change(value), simplify(index), store->param, predicate, {}));
  }
  return stores;
}

Tile::Tile(const Stmt &stores) {
  Scope<Expr> lets;
  absorb(stores, lets);
}

void Tile::absorb(const Stmt &stmt, Scope<Expr> &lets) {
  const auto whole = [&](const Expr &expr) {
    return Rewrite([&](const Expr &part) {
             const auto *name = part.as<Variable>();
             return name != nullptr && lets.contains(name->name) ? lets.get(name->name) : Expr();
           })
        .mutate(substitute_in_all_lets(expr));
  };
  if (const auto *block = stmt.as<Block>()) {
    absorb(block->first, lets);
    absorb(block->rest, lets);
  } else if (const auto *let = stmt.as<LetStmt>()) {
    const ScopedBinding binding(lets, let->name, whole(let->value));
    absorb(let->body, lets);
  } else if (const auto *store = stmt.as<Store>()) {
    outputs_.push_back({stmt, whole(store->value), whole(store->index), whole(store->predicate)});
  }
}

Tile Tile::transform(const std::function<Expr(const Expr &)> &change) const {
  Tile changed;
  for (const auto &[store, value, index, predicate] : outputs_) {
    changed.outputs_.push_back({store, change(value), change(index), change(predicate)});
  }
  return changed;
}

int Tile::lanes() const { return outputs_.at(0).value.type().lanes(); }

std::vector<Expr> Tile::find(const std::function<bool(const Expr &)> &matches) const {
  std::vector<Expr> found;
  Rewrite search([&](const Expr &expr) {
    const auto is_same = [&](const Expr &other) { return graph_equal(expr, other); };
    if (matches(expr) && std::ranges::none_of(found, is_same)) found.push_back(expr);
    return Expr();
  });
  for (const Output &output : outputs_) search.mutate(output.value);
  return found;
}

std::vector<Expr> Tile::uses_of(Primitive which) const {
  return find([&](const Expr &expr) { return primitive_of(expr) == which; });
}

Tile Tile::replace(const Expr &old, const Expr &replacement) const {
  Rewrite rewrite([&](const Expr &expr) { return graph_equal(expr, old) ? replacement : Expr(); });
  return transform([&](const Expr &expr) { return rewrite.mutate(expr); });
}

size_t Tile::output_buffers() const {
  std::set<std::string> names;
  for (const Output &output : outputs_) {
    const auto *store = output.store.as<Store>();
    if (store->param.defined()) names.insert(store->name);
  }
  return names.size();
}

bool Tile::is_masked() const { return !is_const_one(outputs_.at(0).predicate); }

Tile Tile::slice(const Expr &first, int count) const {
  Rewrite rewrite([&](const Expr &expr) { return some_lanes(expr, first, count, rewrite); });
  return transform([&](const Expr &expr) { return rewrite.mutate(expr); });
}

Stmt Tile::in_steps(int count, const TileCode &step) const {
  if (count >= lanes()) return step(*this);
  const std::string index = unique_name("step");
  Tile part = slice(Variable::make(Int(32), index) * count, count);
  const Expr is_stored = part.outputs_.at(0).predicate;
  for (Output &output : part.outputs_) output.predicate = const_true(count);
  return serial_loop(index, lanes() / count,
                     is_masked() ? IfThenElse::make(is_stored, step(part)) : step(part));
}

Stmt Tile::code() const {
  std::vector<Expr> values;
  values.reserve(outputs_.size());
  for (const Output &output : outputs_) values.push_back(output.value);
  Expr bundle = Call::make(Int(32), Call::bundle, values, Call::PureIntrinsic);
  bundle = simplify(common_subexpression_elimination(bundle));

  std::vector<std::pair<std::string, Expr>> lets;
  while (const auto *let = bundle.as<Let>()) {
    lets.emplace_back(let->name, let->value);
    bundle = let->body;
  }
  auto next = bundle.as<Call>()->args.begin();
  Stmt code = Block::make(stores([&](const Expr &value) {
    lets.emplace_back(unique_name("output"), *next++);
    return Variable::make(value.type(), lets.back().first);
  }));
  for (const auto &[name, value] : std::views::reverse(lets))
    code = LetStmt::make(name, value, code);
  return code;
}

}  // namespace sluice
