#include "compiler/lowering/accesses.h"

#include <stdexcept>

#include "compiler/lowering/statements.h"
#include "runtime/kernel.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// Runs `code` with %at pointing to an element of a buffer and %a holding `value`.
Expr at_element(Bridge &bridge, const Type &result, const std::string &buffer, const Type &type,
                const Expr &index, const std::string &code, const Expr &value) {
  // A constant is added on its own, or each address would be worked out anew in 32 bits.
  const Expr whole = simplify(index);
  const auto *sum = whole.as<Add>();
  const bool has_offset = sum != nullptr && is_const(sum->b);
  const std::string step = "getelementptr i" + std::to_string(type.bits());
  return bridge.call(
      result,
      "%base = " + step + ", ptr %b, i32 %c\n  %at = " + step + ", ptr %base, i32 %d\n  " + code,
      {value, Variable::make(Handle(), buffer), has_offset ? sum->a : whole,
       has_offset ? sum->b : 0});
}

// The same for code without a result.
Stmt at_element(Bridge &bridge, const std::string &buffer, const Type &type, const Expr &index,
                const std::string &code, const Expr &value) {
  return Evaluate::make(
      at_element(bridge, Int(32), buffer, type, index, code + "\n  %r = add i32 0, 0", value));
}

class AlignAccesses : public IRMutator {
 public:
  AlignAccesses(Bridge &bridge, int bytes) : bridge_(bridge), bytes_(bytes) {}

 protected:
  using IRMutator::visit;
  Expr visit(const Load *load) override {
    if (!has_stride(load->index, 1)) return IRMutator::visit(load);
    return at_element(bridge_, load->type, load->name, load->type, load->index.as<Ramp>()->base,
                      "%r = load $R, ptr %at" + alignment(load->type), 0);
  }
  Stmt visit(const Store *store) override {
    if (!has_stride(store->index, 1)) return IRMutator::visit(store);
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

class WidenFromMemory : public IRMutator {
 public:
  WidenFromMemory(Bridge &bridge, int lanes) : bridge_(bridge), lanes_(lanes) {}

 protected:
  using IRMutator::visit;
  Expr visit(const Call *call) override {
    const auto *load =
        primitive_of(Expr(call)) == Primitive::widen_f16 ? call->args[0].as<Load>() : nullptr;
    if (load == nullptr || !has_stride(load->index, 1) || !is_const_one(load->predicate) ||
        load->type.lanes() % lanes_ != 0) {
      return IRMutator::visit(call);
    }
    std::vector<Expr> widened;
    for (int begin = 0; begin < load->type.lanes(); begin += lanes_) {
      const Expr part =
          at_element(bridge_, load->type.with_lanes(lanes_), load->name, load->type,
                     load->index.as<Ramp>()->base + begin, "%r = load $R, ptr %at, align 1", 0);
      widened.push_back(primitive(Primitive::widen_f16, Float(32, lanes_), {part}));
    }
    return Shuffle::make_concat(widened);
  }

 private:
  Bridge &bridge_;
  int lanes_;
};

class StreamStores : public IRMutator {
 public:
  StreamStores(Bridge &bridge, int register_bytes, std::string cached)
      : bridge_(bridge), bytes_(register_bytes), cached_(std::move(cached)) {}

 protected:
  using IRMutator::visit;
  Stmt visit(const Store *store) override {
    if (!store->param.defined() || store->name == cached_) return store;
    const auto *ramp = store->index.as<Ramp>();
    const Type type = store->value.type();
    const int lanes = bytes_ / type.bytes();
    if (!has_stride(store->index, 1) || !is_const_one(store->predicate) ||
        type.lanes() % lanes != 0) {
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
  std::string cached_;
};

}  // namespace

Stmt prefetch_loads(const Tile &tile, Bridge &bridge, int bytes_ahead) {
  const Stmt none = Evaluate::make(0);
  Stmt prefetches = none;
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
  return changed_by("prefetching", none, prefetches);
}

Stmt forget_loads(Bridge &bridge, const Target &target) {
  // LLVM can only parse the assembly of the machine that it runs on.
  const std::string comment = target.arch == Target::X86 ? "# unusual values" : "";
  return Evaluate::make(bridge.call(
      Int(32), "call void asm sideeffect \"" + comment + "\", \"~{memory}\"()\n  %r = add i32 0, 0",
      {0}));
}

Stmt widen_f16_from_memory(const Stmt &body, Bridge &bridge, int register_bytes) {
  return changed_by("widening f16 from memory", body,
                    WidenFromMemory(bridge, register_bytes / 4).mutate(body));
}

Stmt add_to_doubles(const Stmt &body, const std::string &buffer) {
  return replace_named<Store>(body, buffer, [&](const Store &store) {
    const Type sums = Float(64, store.value.type().lanes());
    const Expr before = Load::make(sums, buffer, store.index, {}, {}, store.predicate, {});
    return Store::make(buffer, before + cast(sums, store.value), store.index, {}, store.predicate,
                       {});
  });
}

Stmt align_accesses(const Stmt &body, Bridge &bridge, int bytes) {
  return AlignAccesses(bridge, bytes).mutate(body);
}

Stmt stream_stores(const Stmt &body, Bridge &bridge, int register_bytes,
                   const std::string &cached) {
  return changed_by("streaming", body, StreamStores(bridge, register_bytes, cached).mutate(body));
}

}  // namespace sluice
