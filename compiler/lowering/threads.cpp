#include "compiler/lowering/threads.h"

#include "compiler/lowering/statements.h"
#include "generators/primitives.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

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
    if (load->name != stage_) return IRMutator::visit(load);
    if (load->type.lanes() != lanes_) throw std::runtime_error(stage_ + " is read in parts");
    return load_local(stage_, load->type);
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

// A sum with what rounding lost kept beside it, since a device may lack doubles.
struct RunningSum {
  Type type;
  Expr sum = load_local("running_sum", type);
  Expr lost = load_local("lost", type);

  [[nodiscard]] Stmt add(const Expr &term) const {
    const Expr next = strict_float(sum + term);
    return Block::make(store_local("lost", strict_float(lost + (term - (next - sum)))),
                       store_local("running_sum", next));
  }

  // What was lost is NaN once the sum is infinite.
  [[nodiscard]] Expr total() const {
    return strict_float(select(abs(sum) < type.max(), sum + lost, sum));
  }

  // Starts it from zero.
  [[nodiscard]] Stmt around(Stmt code) const {
    for (const char *name : {"lost", "running_sum"}) {
      code = with_local(name, Float(32), type.lanes(),
                        Block::make(store_local(name, make_zero(type)), code));
    }
    return code;
  }
};

}  // namespace

Stmt loops_to_threads(const Stmt &body, bool takes_turns) {
  return changed_by("the mapping to threads", body, LoopsToThreads(takes_turns).mutate(body));
}

Stmt with_every_thread_in_a_row(const Stmt &body) {
  return replace_named<For>(body, ".row", [](const For &rows) {
    return LetStmt::make(rows.name, variable("thread_y"), rows.body);
  });
}

Stmt in_registers(const Stmt &body, const std::string &stage, int lanes) {
  return changed_by("keeping " + stage + " in registers", body,
                    InRegisters(stage, lanes).mutate(body));
}

Stmt with_partial_sums(const Stmt &body, const Parameter &output, int lanes) {
  const RunningSum running{Float(32, lanes)};
  const std::string &name = output.name();
  const Expr row = variable("thread_y") * variable(name + ".stride.1");
  const Expr index = lanes == 1 ? row + variable("thread_x") * variable(name + ".stride.0")
                                : Ramp::make(row + variable("thread_x") * lanes, 1, lanes);
  const Expr before = Load::make(running.type, name, index, {}, output, const_true(lanes), {});

  return inside_lets(body, [&](const Stmt &loops) {
    const Stmt code = Block::make(
        {IfThenElse::make(variable("continues") != 0, store_local("running_sum", before)),
         replace_named<Store>(loops, name,
                              [&](const Store &term) { return running.add(term.value); }),
         Store::make(name, running.total(), index, output, const_true(lanes), {})});
    return IfThenElse::make(variable("thread_x") < variable("col_threads") &&
                                variable("thread_y") < variable("row_threads"),
                            running.around(code));
  });
}

Stmt with_row_sums(const Stmt &body, const Parameter &output) {
  const RunningSum running{Float(32)};
  const std::string &name = output.name();
  const auto add_lanes = [&](const Store &terms) {
    const Expr all = Variable::make(terms.value.type(), "terms");
    std::vector<Stmt> additions(all.type().lanes());
    for (int lane = 0; Stmt &addition : additions)
      addition =
          running.add(all.type().is_scalar() ? all : Shuffle::make_extract_element(all, lane++));
    return LetStmt::make("terms", terms.value, Block::make(additions));
  };
  const Stmt store = IfThenElse::make(
      variable("thread_x") == 0 && variable("thread_y") < variable("rows"),
      Store::make(name, Variable::make(Float(32), "row_sum"),
                  variable("thread_y") * variable(name + ".stride.1"), output, const_true(), {}));
  return inside_lets(body, [&](const Stmt &loops) {
    return running.around(Block::make(
        replace_named<Store>(loops, name, add_lanes),
        LetStmt::make("row_sum", primitive(Primitive::shared_sum, Float(32), {running.total()}),
                      store)));
  });
}

}  // namespace sluice
