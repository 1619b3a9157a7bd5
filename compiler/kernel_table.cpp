#include "compiler/kernel_table.h"

#include <sstream>

#include "compiler/pipeline.h"

namespace sluice {
namespace {

constexpr int kPrefetchBytes = 8192;
constexpr int kStreamedTile = 64;

bool interleaves(const OpPipeline &op, const OpLayout &layout) {
  return op.strides_in(layout).at(0) == 2;
}

// A result in f32 for a later kernel counts, whatever the inputs' type.
bool changes_type(const KernelSpec &kernel, const OpPipeline &op) {
  return op.output.types()[0] != op.operands[0].type() || kernel.op->name.ends_with("_to_f32");
}

// On narrower registers, only the simplest ops wait for memory.
bool is_quick(const CpuTarget &target) { return target.register_bytes() > 16; }

// Only outputs as large as the inputs are worth it, and each kernel lengthens the build.
bool may_stream(const KernelSpec &kernel, const OpPipeline &op, const CpuTarget &target) {
  if (kernel.op->kind == OpKind::summing || changes_type(kernel, op)) return false;
  if (kernel.op->kind == OpKind::elementwise) return true;
  return is_quick(target) && (kernel.layout == kDense || !op.has_input("weights"));
}

Schedule untuned(const KernelSpec &kernel, const OpPipeline &op, const CpuTarget &target) {
  const Element element = kernel.type.element;
  const int lanes = target.register_bytes() / storage_type(element).bytes();
  const bool is_general = op.has_input("gate_max") || op.operands[1].name().starts_with("beta") ||
                          interleaves(op, kernel.op->layouts[kernel.layout]);
  const bool writes_bytes = op.operands.back().type().bytes() == 1;
  const auto parameters =
      static_cast<int>(std::ranges::count_if(op.arguments, &Halide::Argument::is_scalar));
  Schedule schedule =
      target.schedule({element, parameters, op.has_input("dy"), is_general, writes_bytes});
  if (element == Element::byte) schedule = {std::max(schedule.vector, lanes)};
  if (has_groups(kernel.op->kind)) return {kGroupStep};
  if (kernel.role == kEdge) return {std::min(lanes, schedule.vector)};
  // A role follows from the result's size, which says little of the inputs to such a SwiGLU.
  if (target.streams && is_quick(target) && op.has_input("gate") && changes_type(kernel, op))
    schedule.prefetch = kPrefetchBytes / 2;
  if (kernel.role == kLarge && kernel.op->kind == OpKind::summing)
    schedule.prefetch = kPrefetchBytes;
  if (kernel.role != kLarge || !target.streams || !may_stream(kernel, op, target)) return schedule;
  // Half a cache line at a time would leave the write-combining buffers part full.
  schedule = schedule.widened_to(kCacheLine / storage_type(element).bytes());
  // Memory sets the speed of an op with several inputs, and a long tile would reach it in bursts.
  if (op.operands.size() > 2)
    schedule.unroll = std::clamp(kStreamedTile / schedule.vector, 1, schedule.unroll);
  schedule.prefetch = kPrefetchBytes;
  schedule.stream = true;
  return schedule;
}

bool uses(const OpPipeline &op, const Extension &extension) {
  struct Search : Halide::Internal::IRGraphVisitor {
    Selector selector;
    Bridge unused;
    bool found = false;
    using IRGraphVisitor::visit;
    void visit(const Halide::Internal::Call *call) override {
      if (const auto which = primitive_of(Expr(call)))
        found |= selector(unused, *which, call->args).defined();
      IRGraphVisitor::visit(call);
    }
  } search;
  search.selector = extension.selector;
  op.output.function().accept(&search);
  for (const Halide::Func &stage : op.stages) stage.function().accept(&search);
  return search.found;
}

// Adds the kernels of one type and layout, for every row. `like` has the fields that they share.
void add_roles(const KernelSpec &like, const OpPipeline &op, const TunedTarget &tuned,
               std::vector<KernelSpec> &kernels) {
  const CpuTarget &target = tuned.target;
  const OpLayout &layout = like.op->layouts[like.layout];
  const std::string prefix = "sluice_kernel_" + like.op->name + "_" + like.type.name + "_" +
                             Halide::Internal::replace_all(target.name, "-", "_") + "_" +
                             layout.name + "_";
  const auto siblings = std::ssize(kernels);
  for (size_t row = 0; row < tuned.rows(); ++row) {
    KernelSpec kernel = like;
    kernel.row = row;
    std::ranges::copy_if(tuned.extensions_in(row), std::back_inserter(kernel.extensions),
                         [&](const Extension &extension) { return uses(op, extension); });
    for (const Role role : {kSmall, kMedium, kLarge, kEdge}) {
      if (has_groups(like.op->kind) && role != kSmall) continue;
      kernel.role = role;
      const Schedule usual = kernel.schedule = untuned(kernel, op, target);
      if (like.layout == kDense) {
        kernel.schedule = tuned.tuning_in(row).choose(like.op->name, like.type.name,
                                                      kRoleNames.at(role), kernel.schedule);
      }
      kernel.is_tuned = kernel.schedule != usual;
      // Stride 2 has no masked form.
      kernel.masked = role == kEdge && target.masked_edges && !interleaves(op, layout);
      const auto twin =
          std::find_if(kernels.begin() + siblings, kernels.end(), [&](const KernelSpec &other) {
            return other.schedule == kernel.schedule && other.masked == kernel.masked &&
                   other.extensions.size() == kernel.extensions.size();
          });
      const std::string suffix = row == 0 ? "" : "_" + std::to_string(row);
      kernel.symbol = twin != kernels.end() ? twin->symbol : prefix + kRoleNames.at(role) + suffix;
      kernels.push_back(kernel);
    }
  }
}

}  // namespace

std::vector<KernelSpec> cpu_kernels(const OpEntry &op, const TunedTarget &tuned) {
  std::vector<KernelSpec> kernels;
  if (op.back_ends == BackEnds::gpu) return kernels;
  for (const OpType &type : op.types) {
    const OpPipeline pipeline(op, type, tuned.target.halide, tuned.target.method);
    for (size_t layout = 0; layout < op.layouts.size(); ++layout)
      add_roles({&op, type, layout}, pipeline, tuned, kernels);
  }
  return kernels;
}

std::string cpu_table_definition(const OpEntry &op, const std::vector<TunedTarget> &targets) {
  std::ostringstream declarations;
  std::ostringstream entries;
  size_t rows = 0;
  for (const TunedTarget &tuned : targets) {
    for (const KernelSpec &kernel : cpu_kernels(op, tuned)) {
      declarations << "extern \"C\" KernelFunction " << kernel.symbol << ";\n";
      entries << "  table[" << rows + kernel.row << "][" << kernel.type.slot << "]["
              << kernel.layout << "][" << int{kernel.role} << "] = {" << kernel.symbol << ", "
              << kernel.tile() << ", " << kernel.schedule.stream << "};\n";
    }
    rows += tuned.rows();
  }
  return declarations.str() + "\nstatic constexpr auto kTable = [] {\n  std::array<CpuKernels, " +
         std::to_string(rows) + "> table{};\n" + entries.str() + "  return table;\n}();\n\n";
}

std::string op_initializer(const OpEntry &op, size_t index) {
  std::ostringstream source;
  source << "{" << index << ", kTable.data(), " << op.layouts.size() << ", {{";
  const OpPipeline pipeline(op, op.types[0], Halide::get_host_target());
  for (const OpLayout &layout : op.layouts) {
    source << "{";
    for (const int stride : pipeline.strides_in(layout)) source << stride << ", ";
    source << "}, ";
  }
  source << "}}, OpKind{" << static_cast<int>(op.kind) << "}, " << pipeline.operands.size() << "}";
  return source.str();
}

std::string target_rows_definition(const std::vector<TunedTarget> &targets) {
  std::ostringstream source;
  source << "constexpr CpuTargetInfo kRows[] = {\n";
  for (const TunedTarget &tuned : targets) {
    for (size_t row = 0; row < tuned.rows(); ++row) {
      const Winners &tuning = tuned.tuning_in(row);
      const uint64_t threshold = tuning.streaming_threshold;
      source << "    {\"" << tuned.target.name << "\", \"" << tuned.target.halide.to_string();
      for (const Extension &extension : tuned.extensions_in(row))
        source << "-" << extension.feature;
      source << "\", " << (threshold == 0 ? kStreamingThreshold : threshold) << ", \""
             << tuning.name << "\", {" << tuning.measured_on.family << ", "
             << tuning.measured_on.model << "}},\n";
    }
  }
  return source.str() + "};\n";
}

std::string kernel_table_source(const OpEntry &op, const std::vector<TunedTarget> &targets) {
  return "#include \"runtime/op.h\"\n\nnamespace sluice {\n" + cpu_table_definition(op, targets) +
         "const Op ops::" + op.name + op_initializer(op, &op - op_table().data()) +
         ";\n}  // namespace sluice\n";
}

std::string target_table_source(const std::vector<TunedTarget> &targets) {
  return "#include \"runtime/cpu/targets.h\"\n\nnamespace sluice {\n" +
         target_rows_definition(targets) +
         "constinit const std::span<const CpuTargetInfo> kCpuTargets = kRows;\n"
         "}  // namespace sluice\n";
}

}  // namespace sluice
