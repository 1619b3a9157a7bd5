#include "schedules/lowering/accesses.h"

#include <stdexcept>

#include "runtime/kernel.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// Runs `code` with %at pointing to an element of a buffer and %a holding `value`.
Expr at_element(Bridge &bridge, const Type &result, const std::string &buffer, const Type &type,
                const Expr &index, const std::string &code, const Expr &value) {
  return bridge.call(
      result, "%at = getelementptr i" + std::to_string(type.bits()) + ", ptr %b, i32 %c\n  " + code,
      {value, Variable::make(Handle(), buffer), index});
}

// The same for code without a result.
Stmt at_element(Bridge &bridge, const std::string &buffer, const Type &type, const Expr &index,
                const std::string &code, const Expr &value) {
  return Evaluate::make(
      at_element(bridge, Int(32), buffer, type, index, code + "\n  %r = add i32 0, 0", value));
}

bool is_dense(const Expr &index) {
  return index.as<Ramp>() != nullptr && is_const_one(index.as<Ramp>()->stride);
}

class AlignAccesses : public IRMutator {
 public:
  AlignAccesses(Bridge &bridge, int bytes) : bridge_(bridge), bytes_(bytes) {}

 protected:
  using IRMutator::visit;
  Expr visit(const Load *load) override {
    if (!is_dense(load->index)) return IRMutator::visit(load);
    return at_element(bridge_, load->type, load->name, load->type, load->index.as<Ramp>()->base,
                      "%r = load $R, ptr %at" + alignment(load->type), 0);
  }
  Stmt visit(const Store *store) override {
    if (!is_dense(store->index)) return IRMutator::visit(store);
    const Type type = store->value.type();
    return at_element(bridge_, store->name, type, store->index.as<Ramp>()->base,
                      "store $A %a, ptr %at" + alignment(type), mutate(store->value));
  }

 private:
  [[nodiscard]] std::string alignment(const Type &type) const {
    return ", align " + std::to_string(std::min(bytes_, type.bytes() * type.lanes()));
  }

  Bridge &bridge_;
  int bytes_;
};

class DensifyAccesses : public IRMutator {
 public:
  explicit DensifyAccesses(int register_bytes) : bytes_(register_bytes) {}

 protected:
  using IRMutator::visit;
  Expr visit(const Load *load) override {
    const auto *ramp = load->index.as<Ramp>();
    if (ramp == nullptr || !is_const(ramp->stride, 2)) return IRMutator::visit(load);
    const int lanes = std::min(ramp->lanes, bytes_ / load->type.bytes());
    const auto dense = [&](int first) {
      return Load::make(load->type.with_lanes(lanes), load->name,
                        Ramp::make(ramp->base + first, 1, lanes), {}, load->param,
                        const_true(lanes), {});
    };
    std::vector<int> picks(lanes);
    for (int i = 0; i < lanes; ++i) picks[i] = 2 * i + (2 * i < lanes ? 0 : 1);
    std::vector<Expr> registers;
    for (int begin = 0; begin < ramp->lanes; begin += lanes) {
      registers.push_back(Shuffle::make({dense(2 * begin), dense(2 * begin + lanes - 1)}, picks));
    }
    return Shuffle::make_concat(registers);
  }

  Stmt visit(const Block *block) override {
    const auto *first = block->first.as<Store>();
    const auto *second = block->rest.as<Store>();
    const auto *ramp = first == nullptr ? nullptr : first->index.as<Ramp>();
    if (second == nullptr || ramp == nullptr || !is_const(ramp->stride, 2))
      return IRMutator::visit(block);
    return Store::make(first->name, Shuffle::make_interleave({first->value, second->value}),
                       Ramp::make(ramp->base, 1, 2 * ramp->lanes), first->param,
                       const_true(2 * ramp->lanes), {});
  }

 private:
  int bytes_;
};

class StreamStores : public IRMutator {
 public:
  StreamStores(Bridge &bridge, int register_bytes) : bridge_(bridge), bytes_(register_bytes) {}

 protected:
  using IRMutator::visit;
  Stmt visit(const Store *store) override {
    const auto *ramp = store->index.as<Ramp>();
    const Type type = store->value.type();
    const int lanes = bytes_ / type.bytes();
    if (!is_dense(store->index) || !is_const_one(store->predicate) || type.lanes() % lanes != 0) {
      throw std::runtime_error("only whole, dense registers can be streamed");
    }
    // Volatile keeps them in address order, which write combining needs to reach full speed.
    const std::string code = "store volatile $A %a, ptr %at, align " + std::to_string(bytes_) +
                             ", !nontemporal !{i32 1}";
    std::vector<Stmt> stores;
    for (int begin = 0; begin < type.lanes(); begin += lanes) {
      stores.push_back(at_element(bridge_, store->name, type, ramp->base + begin, code,
                                  Shuffle::make_slice(store->value, begin, 1, lanes)));
    }
    return Block::make(stores);
  }

 private:
  Bridge &bridge_;
  int bytes_;
};

}  // namespace

Stmt prefetch_loads(const Tile &tile, Bridge &bridge, int bytes_ahead) {
  Stmt prefetches = Evaluate::make(0);
  if (bytes_ahead == 0) return prefetches;
  for (const Expr &expr : tile.find([](const Expr &expr) { return expr.as<Load>() != nullptr; })) {
    const auto *load = expr.as<Load>();
    const auto *ramp = load->index.as<Ramp>();
    if (ramp == nullptr) continue;
    const int size = load->type.bytes();
    const auto stride = static_cast<int>(as_const_int(ramp->stride).value_or(0));
    for (int byte = 0; byte < ramp->lanes * size * stride; byte += kCacheLine) {
      prefetches = Block::make(
          prefetches,
          at_element(bridge, load->name, load->type, ramp->base + (bytes_ahead + byte) / size,
                     "call void @llvm.prefetch(ptr %at, i32 0, i32 3, i32 1)", 0));
    }
  }
  return prefetches;
}

Stmt densify_accesses(const Stmt &body, int register_bytes) {
  return DensifyAccesses(register_bytes).mutate(body);
}

Stmt add_to_doubles(const Stmt &body, const std::string &buffer) {
  return replace_stores(body, buffer, [&](const Store &store) {
    const Type sums = Float(64, store.value.type().lanes());
    const Expr before = Load::make(sums, buffer, store.index, {}, {}, store.predicate, {});
    return Store::make(buffer, before + cast(sums, store.value), store.index, {}, store.predicate,
                       {});
  });
}

Stmt replace_stores(const Stmt &body, const std::string &buffer,
                    const std::function<Stmt(const Store &)> &replace) {
  struct Replace : IRMutator {
    std::string buffer;
    std::function<Stmt(const Store &)> replace;
    using IRMutator::visit;
    Stmt visit(const Store *store) override {
      return store->name == buffer ? replace(*store) : store;
    }
  } mutator;
  mutator.buffer = buffer;
  mutator.replace = replace;
  return mutator.mutate(body);
}

Stmt align_accesses(const Stmt &body, Bridge &bridge, int bytes) {
  return AlignAccesses(bridge, bytes).mutate(body);
}

Stmt stream_stores(const Stmt &body, Bridge &bridge, int register_bytes) {
  return StreamStores(bridge, register_bytes).mutate(body);
}

}  // namespace sluice
