#include "compiler/lowering/threads.h"

#include "compiler/lowering/statements.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

Expr variable(const std::string &name) { return Variable::make(Int(32), name); }

class LoopsToThreads : public IRMutator {
 public:
  explicit LoopsToThreads(bool takes_turns) : takes_turns_(takes_turns) {}

 protected:
  using IRMutator::visit;
  Stmt visit(const For *loop) override {
    const bool is_row = ends_with(loop->name, ".row");
    const Expr thread = variable(is_row ? "thread_y" : "thread_x");
    if (!takes_turns_) {
      return IfThenElse::make(thread < loop->extent,
                              LetStmt::make(loop->name, thread, mutate(loop->body)));
    }
    const Expr threads = variable(is_row ? "row_threads" : "col_threads");
    const std::string turn = unique_name("turn");
    return serial_loop(
        turn, div_round_to_zero(loop->extent - thread + threads - 1, threads),
        LetStmt::make(loop->name, thread + variable(turn) * threads, mutate(loop->body)));
  }

 private:
  bool takes_turns_;
};

class InRegisters : public IRMutator {
 public:
  InRegisters(std::string stage, int lanes) : stage_(std::move(stage)), lanes_(lanes) {}

 protected:
  using IRMutator::visit;
  Stmt visit(const Allocate *stage) override {
    if (stage->name != stage_) return IRMutator::visit(stage);
    return Allocate::make(stage_, stage->type, MemoryType::Register, {lanes_}, const_true(),
                          mutate(stage->body));
  }
  Expr visit(const Load *load) override {
    return load->name == stage_ ? load_local(stage_, load->type) : IRMutator::visit(load);
  }
  Stmt visit(const Store *store) override {
    return store->name == stage_ ? store_local(stage_, store->value) : IRMutator::visit(store);
  }

 private:
  std::string stage_;
  int lanes_;
};

// Rewrites the pipeline proper, inside the lets that unpack its buffers.
Stmt inside_lets(const Stmt &stmt, const std::function<Stmt(const Stmt &)> &rewrite) {
  const auto *let = stmt.as<LetStmt>();
  return let == nullptr ? rewrite(stmt)
                        : LetStmt::make(let->name, let->value, inside_lets(let->body, rewrite));
}

}  // namespace

Stmt loops_to_threads(const Stmt &body, bool takes_turns) {
  return changed_by("the mapping to threads", body, LoopsToThreads(takes_turns).mutate(body));
}

Stmt with_every_thread_in_a_row(const Stmt &body) {
  return replace_named<For>(body, ".row", [](const For &rows) {
    return LetStmt::make(rows.name, min(variable("thread_y"), rows.extent - 1), rows.body);
  });
}

Stmt in_registers(const Stmt &body, const std::string &stage, int lanes) {
  return changed_by("keeping " + stage + " in registers", body,
                    InRegisters(stage, lanes).mutate(body));
}

Stmt with_partial_sums(const Stmt &body, const Parameter &output, int lanes) {
  const Type type = Float(32, lanes);
  const std::string &name = output.name();
  const Expr sum = load_local("running_sum", type);
  const Expr lost = load_local("lost", type);
  const Expr row = variable("thread_y") * variable(name + ".stride.1");
  const Expr index = lanes == 1 ? row + variable("thread_x") * variable(name + ".stride.0")
                                : Ramp::make(row + variable("thread_x") * lanes, 1, lanes);
  const Expr before = Load::make(type, name, index, {}, output, const_true(lanes), {});
  // What was lost is NaN once the sum is infinite.
  const Expr total = strict_float(select(abs(sum) < type.max(), sum + lost, sum));

  return inside_lets(body, [&](const Stmt &loops) {
    const Stmt adding = replace_named<Store>(loops, name, [&](const Store &term) {
      const Expr next = strict_float(sum + term.value);
      return Block::make(store_local("lost", strict_float(lost + (term.value - (next - sum)))),
                         store_local("running_sum", next));
    });
    const Stmt code = Block::make(
        {store_local("running_sum", make_zero(type)), store_local("lost", make_zero(type)),
         IfThenElse::make(variable("continues") != 0, store_local("running_sum", before)), adding,
         Store::make(name, total, index, output, const_true(lanes), {})});
    return IfThenElse::make(
        variable("thread_x") < variable("col_threads") &&
            variable("thread_y") < variable("row_threads"),
        with_local("running_sum", Float(32), lanes, with_local("lost", Float(32), lanes, code)));
  });
}

}  // namespace sluice
