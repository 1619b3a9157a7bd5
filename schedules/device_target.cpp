#include "schedules/device_target.h"

#include <sstream>

#include "schedules/kernel_table.h"
#include "schedules/lowering/range_branches.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

constexpr std::array kVariantNames{"wide", "strided", "wide_on_cpu"};

// Halide's gpu_tile would fix the block's shape; this leaves it to the launch.
class LoopsToThreads : public IRMutator {
 protected:
  using IRMutator::visit;
  Stmt visit(const For *loop) override {
    const bool is_row = ends_with(loop->name, ".row");
    const Expr thread = Variable::make(Int(32), is_row ? "thread_y" : "thread_x");
    return IfThenElse::make(thread < loop->extent,
                            LetStmt::make(loop->name, loop->min + thread, mutate(loop->body)));
  }
};

void schedule_threads(OpPipeline &op, const DeviceKernelSpec &kernel) {
  const auto [elements, spacing, block_threads] = kernel.threads;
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
  if (kernel.variant != kStrided) return;
  for (Parameter &input : op.inputs) input.set_stride_constraint(0, {});
  for (OutputImageParam output : op.output.output_buffers()) output.dim(0).set_stride({});
}

}  // namespace

std::vector<DeviceTarget> &device_targets() {
  static std::vector<DeviceTarget> targets;
  return targets;
}

std::vector<DeviceKernelSpec> device_kernels(const DeviceTarget &target, const std::string &op) {
  std::vector<DeviceKernelSpec> kernels;
  for (const Element element : {Element::f32, Element::f16, Element::bf16}) {
    for (const DeviceVariant variant : target.variants) {
      kernels.push_back(
          {op, element, variant, target.threads(element, variant),
           "sluice_" + op + "_" + element_name(element) + "_" + kVariantNames.at(variant)});
    }
  }
  return kernels;
}

std::string device_table_source(const DeviceTarget &target, const std::vector<std::string> &ops) {
  std::ostringstream source;
  source << "#include \"runtime/device/device.h\"\n\nnamespace sluice {\n"
         << "constexpr auto kTable = [] {\n  std::array<DeviceOp, " << ops.size() << "> table{};\n";
  for (size_t index = 0; index < ops.size(); ++index) {
    const std::string entry = "  table[" + std::to_string(index) + "]";
    source << entry << ".source =\n#include \"" << ops[index] << "_" << target.name
           << ".inc\"\n  ;\n";
    for (const DeviceKernelSpec &kernel : device_kernels(target, ops[index])) {
      const auto [elements, spacing, block_threads] = kernel.threads;
      source << entry << ".kernels[" << static_cast<int>(kernel.element) << "]["
             << int{kernel.variant} << "] = {\"" << kernel.symbol << "\", " << elements * spacing
             << ", " << spacing << ", " << block_threads << "};\n";
    }
  }
  source << "  return table;\n}();\nstatic_assert(kTable.size() <= kMaxDeviceOps);\n"
         << "constinit const std::span<const DeviceOp> device_ops::" << target.name
         << " = kTable;\n}  // namespace sluice\n";
  return source.str();
}

LoweredFunc lower_thread(const DeviceKernelSpec &kernel, const Target &target,
                         const std::function<Stmt(const Tile &)> &whole_tile) {
  OpPipeline op(kernel.op, kernel.element, target);
  schedule_threads(op, kernel);
  LoweredFunc lowered = op.lower();
  lowered.body = Tile::rewrite_each(LoopsToThreads().mutate(lowered.body), [&](const Tile &tile) {
    return tile.is_masked() ? with_range_guards(tile).in_steps(1) : whole_tile(tile);
  });
  return lowered;
}

}  // namespace sluice
