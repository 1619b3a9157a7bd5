#include "compiler/lowering/interleaved.h"

#include "compiler/lowering/statements.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class Densify : public IRMutator {
 public:
  Densify(Bridge &bridge, int register_lanes) : bridge_(bridge), register_lanes_(register_lanes) {}

 protected:
  using IRMutator::visit;
  Expr visit(const Load *load) override {
    if (!load->param.defined()) return load;  // not an operand
    if (!has_stride(load->index, 2)) return Shuffle::make({load}, columns(load->type.lanes()));
    const int lanes = std::min(load->type.lanes(), register_lanes_);
    const auto dense = [&](int first) {
      return Load::make(load->type.with_lanes(lanes), load->name,
                        Ramp::make(load->index.as<Ramp>()->base + first, 1, lanes), {}, load->param,
                        const_true(lanes), {});
    };
    std::vector<int> blend(lanes);
    for (int i = 0; i < lanes; ++i) blend[i] = i + i % 2 * lanes;
    std::vector<Expr> registers;
    for (int begin = 0; begin < load->type.lanes(); begin += lanes) {
      registers.push_back(Shuffle::make({dense(2 * begin), dense(2 * begin + lanes - 1)}, blend));
    }
    return Shuffle::make_concat(registers);
  }

  Stmt visit(const Store *store) override {
    if (!store->param.defined()) return IRMutator::visit(store);
    return stored(*store, {fenced(mutate(store->value))});
  }

  Stmt visit(const Block *block) override {
    const auto *first = block->first.as<Store>();
    const auto *rest = block->rest.as<Block>();
    const auto *second = (rest == nullptr ? block->rest : rest->first).as<Store>();
    if (first == nullptr || second == nullptr || !has_stride(first->index, 2))
      return IRMutator::visit(block);
    const Stmt pair = stored(*first, {fenced(mutate(first->value)), fenced(mutate(second->value))});
    return rest == nullptr ? pair : Block::make(pair, mutate(rest->rest));
  }

 private:
  // Or LLVM would move the last shuffle to both sides of the last product.
  Expr fenced(const Expr &value) {
    if (!value.type().is_float()) return value;
    return bridge_.call(value.type(), "%r = call $R @llvm.arithmetic.fence($R %a)", {value});
  }

  // The column that each lane holds after a blend: a register's two halves take turns.
  [[nodiscard]] std::vector<int> columns(int count) const {
    const int lanes = std::min(count, register_lanes_);
    std::vector<int> held(count);
    for (int i = 0; i < count; ++i) held[i] = i / lanes * lanes + i % lanes / 2 + i % 2 * lanes / 2;
    return held;
  }

  // Stores the values, interleaved and back in the order of their columns.
  [[nodiscard]] Stmt stored(const Store &at, const std::vector<Expr> &values) const {
    const int lanes = values[0].type().lanes();
    const int count = lanes * static_cast<int>(values.size());
    const std::vector<int> held = columns(lanes);
    std::vector<int> picks(count);
    for (int i = 0; i < count; ++i) picks[held[i % lanes] * values.size() + i / lanes] = i;
    return Store::make(at.name, Shuffle::make(values, picks),
                       Ramp::make(at.index.as<Ramp>()->base, 1, count), at.param, const_true(count),
                       {});
  }

  Bridge &bridge_;
  int register_lanes_;
};

}  // namespace

Stmt densify_interleaved(const Stmt &body, Bridge &bridge, int register_lanes) {
  return changed_by("densifying", body, Densify(bridge, register_lanes).mutate(body));
}

}  // namespace sluice
