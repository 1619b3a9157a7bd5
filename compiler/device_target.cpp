#include "compiler/device_target.h"

#include <sstream>

#include "compiler/lowering/accesses.h"
#include "compiler/lowering/range_branches.h"
#include "compiler/lowering/statements.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

constexpr std::array kVariantNames{"wide", "wide_large", "strided", "wide_on_cpu",
                                   "wide_large_on_cpu"};

Expr variable(const std::string &name) { return Variable::make(Int(32), name); }

// Halide's gpu_tile would fix the block's shape; this leaves it to the launch.
class LoopsToThreads : public IRMutator {
 public:
  // With `strides`, a thread takes every nth iteration rather than one.
  explicit LoopsToThreads(bool strides) : strides_(strides) {}

 protected:
  using IRMutator::visit;
  Stmt visit(const For *loop) override {
    const bool is_row = ends_with(loop->name, ".row");
    const Expr thread = variable(is_row ? "thread_y" : "thread_x");
    if (!strides_) {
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
  bool strides_;
};

// Keeps a thread's sum in registers, with what rounding lost beside it since a device may lack
// doubles, and stores it once.
Stmt with_partial_sum(const Stmt &body, const std::string &output) {
  const auto held = [](int index) {
    return Load::make(Float(32), "held", index, {}, {}, const_true(), {});
  };
  const auto hold = [](int index, const Expr &value) {
    return Store::make("held", value, index, {}, const_true(), {});
  };
  const Stmt loops = replace_named<Store>(body, output, [&](const Store &store) {
    const Expr sum = strict_float(held(0) + store.value);
    return Block::make(hold(1, strict_float(held(1) + (store.value - (sum - held(0))))),
                       hold(0, sum));
  });
  const Expr index = variable("thread_x") * variable(output + ".stride.0") +
                     variable("thread_y") * variable(output + ".stride.1");
  // What was lost is NaN once the sum is infinite.
  const Expr total =
      strict_float(select(abs(held(0)) < Float(32).max(), held(0) + held(1), held(0)));
  const Stmt code = Block::make(
      {hold(0, 0.0F), hold(1, 0.0F),
       IfThenElse::make(variable("continues") != 0,
                        hold(0, Load::make(Float(32), output, index, {}, {}, const_true(), {}))),
       loops, Store::make(output, total, index, {}, const_true(), {})});
  return IfThenElse::make(variable("thread_x") < variable("col_threads") &&
                              variable("thread_y") < variable("row_threads"),
                          with_local("held", Float(32), 2, code));
}

// The threads of a row are all in one block, and each must reach its barrier. So those past the
// last row repeat it.
Stmt with_every_thread_in_a_row(const Stmt &body) {
  return replace_named<For>(body, ".row", [](const For &rows) {
    return LetStmt::make(rows.name, min(variable("thread_y"), rows.extent - 1), rows.body);
  });
}

// Rewrites the pipeline proper, inside the lets that unpack its buffers.
Stmt inside_lets(const Stmt &stmt, const std::function<Stmt(const Stmt &)> &rewrite) {
  const auto *let = stmt.as<LetStmt>();
  return let == nullptr ? rewrite(stmt)
                        : LetStmt::make(let->name, let->value, inside_lets(let->body, rewrite));
}

void schedule_threads(OpPipeline &op, const DeviceKernelSpec &kernel) {
  const auto [elements, spacing, block_threads, alignment] = kernel.threads;
  const Var inner("inner");
  const Var lane("lane");
  const Var neighbour("neighbour");
  const Var thread("thread");
  op.output.split(op.col, op.col, inner, elements * spacing, TailStrategy::GuardWithIf)
      .split(inner, lane, neighbour, spacing, TailStrategy::RoundUp)
      .reorder(lane, neighbour, op.col)
      .fuse(neighbour, op.col, thread)
      .vectorize(lane)
      .never_partition_all();
  if (kernel.op->kind == OpKind::grouping) {
    for (const char *name : {"largest", "scale"})
      op.stage(name).compute_at(op.output, op.row).store_in(MemoryType::Register);
  }
  if (kernel.variant != kStrided) return;
  for (Parameter &operand : op.operands) operand.set_stride_constraint(0, {});
}

}  // namespace

std::vector<DeviceTarget> &device_targets() {
  static std::vector<DeviceTarget> targets;
  return targets;
}

ThreadSchedule wide_threads(Element element, const Schedule &schedule) {
  return {schedule.vector, 1, schedule.block,
          std::min(kWideBytes, schedule.vector * storage_type(element).bytes())};
}

const char *size_class_of(DeviceVariant variant) {
  if (variant == kStrided) return nullptr;
  return variant == kWide || variant == kWideOnCpu ? "small" : "large";
}

std::vector<DeviceKernelSpec> device_kernels(const DeviceTarget &target, const OpEntry &op,
                                             const Winners &winners) {
  const bool loops = op.kind == OpKind::summing || op.kind == OpKind::grouping;
  std::vector<DeviceKernelSpec> kernels;
  for (const OpType &type : op.types) {
    if (op.back_ends == BackEnds::cpu || type.is_fast()) continue;
    for (const DeviceVariant variant : target.variants) {
      if (loops && variant != kStrided) continue;
      ThreadSchedule threads = target.threads(type.element, variant);
      if (loops) threads.elements = threads.spacing = 1;
      if (const char *size_class = size_class_of(variant)) {
        const Schedule winner = winners.choose(op.name, type.name, size_class, {0});
        if (winner.vector != 0) threads = wide_threads(type.element, winner);
      }
      const auto twin = std::ranges::find_if(kernels, [&](const DeviceKernelSpec &other) {
        return other.type.slot == type.slot && other.threads == threads &&
               (other.variant == kStrided) == (variant == kStrided);
      });
      const std::string symbol =
          "sluice_" + op.name + "_" + type.name + "_" + kVariantNames.at(variant);
      kernels.push_back(
          {&op, type, variant, threads, twin == kernels.end() ? symbol : twin->symbol});
    }
  }
  return kernels;
}

std::string device_table_source(const DeviceTarget &target, const Winners &winners) {
  const std::vector<OpEntry> &ops = op_table();
  std::ostringstream source;
  source << "#include \"runtime/device/device.h\"\n\nnamespace sluice {\n"
         << "static constexpr auto kTable = [] {\n  std::array<DeviceOp, " << ops.size()
         << "> table{};\n";
  for (size_t index = 0; index < ops.size(); ++index) {
    const std::vector<DeviceKernelSpec> kernels = device_kernels(target, ops[index], winners);
    if (kernels.empty()) continue;
    const std::string entry = "  table[" + std::to_string(index) + "]";
    source << entry << ".source =\n#include \"" << ops[index].name << "_" << target.name
           << ".inc\"\n  ;\n";
    for (const DeviceKernelSpec &kernel : kernels) {
      const auto [elements, spacing, block_threads, alignment] = kernel.threads;
      source << entry << ".kernels[" << kernel.type.slot << "][" << int{kernel.variant} << "] = {\""
             << kernel.symbol << "\", " << elements * spacing << ", " << spacing << ", "
             << block_threads << ", " << alignment << "};\n";
    }
  }
  source << "  return table;\n}();\nstatic_assert(kTable.size() <= kMaxDeviceOps);\n"
         << "constinit const std::span<const DeviceOp> device_ops::" << target.name
         << " = kTable;\n}  // namespace sluice\n";
  return source.str();
}

LoweredFunc lower_thread(const DeviceKernelSpec &kernel, const Target &target, const Method &method,
                         const TileCode &whole_tile) {
  const OpKind kind = kernel.op->kind;
  OpPipeline op(*kernel.op, kernel.type, target, method);
  schedule_threads(op, kernel);
  LoweredFunc lowered = op.lower();
  Stmt &body = lowered.body;
  if (kind == OpKind::grouping) body = with_every_thread_in_a_row(body);
  body = LoopsToThreads(kind == OpKind::summing || kind == OpKind::grouping).mutate(body);
  body = Tile::rewrite_each(body, [&](const Tile &tile) {
    const bool is_whole = !tile.is_masked() && kind != OpKind::grouping;
    return is_whole ? whole_tile(tile) : with_range_guards(tile).in_steps(1);
  });
  if (kind == OpKind::grouping)
    body = store_once(body, op.operands.back().name(), variable("thread_x") == 0);
  if (kind == OpKind::summing) {
    body = inside_lets(body, [&](const Stmt &loops) {
      return with_partial_sum(loops, op.operands.back().name());
    });
  }
  return lowered;
}

}  // namespace sluice
