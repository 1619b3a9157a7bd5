#include "schedules/lowering/tiles.h"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "generators/primitives.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

bool is_tile(const Stmt &stmt) {
  if (const auto *let = stmt.as<LetStmt>()) return is_tile(let->body);
  if (const auto *block = stmt.as<Block>()) return is_tile(block->first) && is_tile(block->rest);
  return stmt.as<Store>() != nullptr;
}

class RewriteTiles : public IRMutator {
 public:
  explicit RewriteTiles(std::function<Stmt(const Stmt &)> rewrite) : rewrite_(std::move(rewrite)) {}

  using IRMutator::mutate;
  Stmt mutate(const Stmt &stmt) override {
    return stmt.defined() && is_tile(stmt) ? rewrite_(stmt) : IRMutator::mutate(stmt);
  }

 private:
  std::function<Stmt(const Stmt &)> rewrite_;
};

// Finds an all_below, with its arguments free of the lets around it.
class FindRangeTest : public IRVisitor {
 public:
  explicit FindRangeTest(const Stmt &tile) { tile.accept(this); }
  std::vector<Expr> args;

 protected:
  using IRVisitor::visit;
  void visit(const Let *let) override { visit_let(let); }
  void visit(const LetStmt *let) override { visit_let(let); }
  void visit(const Call *call) override {
    if (primitive_of(call) == Primitive::all_below) args = call->args;
    IRVisitor::visit(call);
  }

 private:
  void visit_let(const auto *let) {
    IRVisitor::visit(let);
    for (Expr &arg : args) arg = substitute(let->name, let->value, arg);
  }
};

class AnswerRangeTest : public IRMutator {
 public:
  explicit AnswerRangeTest(bool answer) : answer_(answer) {}

 protected:
  using IRMutator::visit;
  Expr visit(const Call *call) override {
    if (primitive_of(call) != Primitive::all_below) return IRMutator::visit(call);
    return make_bool(answer_, call->type.lanes());
  }

 private:
  bool answer_;
};

Stmt assuming(bool ordinary, const Stmt &stmt) {
  return simplify(AnswerRangeTest(ordinary).mutate(stmt));
}

Expr all_below(Bridge &bridge, const Expr &values, const Expr &limit, int register_bytes) {
  const int total = values.type().lanes();
  const int lanes = register_bytes / values.type().bytes();
  const std::string name = unique_name("magnitudes");
  const Expr named = Variable::make(values.type(), name);
  // Folding the registers first leaves a single comparison for the tile.
  const int width = total % lanes == 0 ? lanes : total;
  Expr largest = Shuffle::make_slice(named, 0, 1, width);
  for (int begin = width; begin < total; begin += width) {
    largest = max(largest, Shuffle::make_slice(named, begin, 1, width));
  }
  const Expr any_reaches = bridge.call(Int(32),
                                       "%reaches = icmp sge $A %a, %b\n"
                                       "  %any = call i1 @llvm.vector.reduce.or(<$N x i1> %reaches)\n"
                                       "  %rare = call i1 @llvm.expect(i1 %any, i1 false)\n"
                                       "  %r = zext i1 %rare to i32",
                                       {largest, Shuffle::make_slice(limit, 0, 1, width)});
  return Let::make(name, values, any_reaches == 0);
}

class StreamStores : public IRMutator {
 public:
  StreamStores(Bridge &bridge, int register_bytes) : bridge_(bridge), bytes_(register_bytes) {}

 protected:
  using IRMutator::visit;
  Stmt visit(const Store *store) override {
    const auto *ramp = store->index.as<Ramp>();
    if (ramp == nullptr || !is_const_one(ramp->stride) || !is_const_one(store->predicate)) {
      throw std::runtime_error("only whole, dense vectors can be streamed");
    }
    const Type type = store->value.type();
    const std::string element = "i" + std::to_string(type.bits());
    const std::string alignment = std::to_string(std::min(bytes_, type.bytes() * type.lanes()));
    return Evaluate::make(bridge_.call(
        Int(32),
        "%to = getelementptr inbounds " + element + ", ptr %b, i32 %c\n" +
            "  store $A %a, ptr %to, align " + alignment + ", !nontemporal !{i32 1}\n" +
            "  %r = add i32 0, 0",
        {store->value, Variable::make(Handle(), store->name), ramp->base}));
  }

 private:
  Bridge &bridge_;
  int bytes_;
};

}  // namespace

Stmt branch_on_range(const Stmt &body, Bridge &bridge, int register_bytes) {
  return RewriteTiles([&](const Stmt &tile) {
           const std::vector<Expr> args = FindRangeTest(tile).args;
           if (args.empty() || args[0].type().is_scalar()) return assuming(false, tile);
           return IfThenElse::make(all_below(bridge, args[0], args[1], register_bytes),
                                   assuming(true, tile), assuming(false, tile));
         })
      .mutate(body);
}

Stmt always_guard_range(const Stmt &body) { return assuming(false, body); }

Stmt stream_stores(const Stmt &body, Bridge &bridge, int register_bytes) {
  return StreamStores(bridge, register_bytes).mutate(body);
}

}  // namespace sluice
