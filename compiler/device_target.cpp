#include "compiler/device_target.h"

#include <sstream>

namespace sluice {
namespace {

constexpr std::array<const char *, kDeviceVariantCount> kVariantNames{
    "wide",      "wide_large", "strided",     "wide",
    "wide_long", "wide_long",  "wide_on_cpu", "wide_large_on_cpu"};

std::vector<DeviceVariant> variants_of(const OpEntry &op, const DeviceTarget &target) {
  const bool has_layout = op.layouts.size() > 1;
  std::vector<DeviceVariant> variants{kWide, kWideLarge, kStrided};
  if (has_layout) variants.push_back(kWideInLayout);
  if (op.kind == OpKind::grouping) {
    variants.push_back(kLongRows);
    if (has_layout) variants.push_back(kLongRowsInLayout);
  } else if (target.runs_on_cpus && op.kind != OpKind::blocks && !sums(op.kind)) {
    variants.insert(variants.end(), {kWideOnCpu, kWideLargeOnCpu});
  }
  return variants;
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

bool is_in_layout(DeviceVariant variant) {
  return variant == kWideInLayout || variant == kLongRowsInLayout;
}

bool takes_turns(const DeviceKernelSpec &kernel) {
  const bool holds_a_group =
      kernel.variant == kWide || kernel.variant == kWideLarge || kernel.variant == kWideInLayout;
  return sums(kernel.op->kind) || (has_groups(kernel.op->kind) && !holds_a_group);
}

const char *size_class_of(DeviceVariant variant) {
  if (variant == kWide || variant == kWideOnCpu) return "small";
  return variant == kWideLarge || variant == kWideLargeOnCpu ? "large" : nullptr;
}

std::vector<DeviceKernelSpec> device_kernels(const DeviceTarget &target, const OpEntry &op,
                                             const Winners &winners) {
  std::vector<DeviceKernelSpec> kernels;
  for (const OpType &type : op.types) {
    if (op.back_ends == BackEnds::cpu || type.is_fast()) continue;
    for (const DeviceVariant variant : variants_of(op, target)) {
      DeviceKernelSpec kernel{
          &op, type, variant, target.threads(op.kind, type.element, variant),
          "sluice_" + op.name + "_" + type.name + "_" + kVariantNames.at(variant)};
      if (is_in_layout(variant)) kernel.symbol += "_" + op.layouts[1].name;
      if (variant == kStrided && takes_turns(kernel)) {
        kernel.threads.spacing = 1;
        // A row's sum has the same order in every variant, if a thread has the same columns.
        kernel.threads.elements = op.kind == OpKind::row_summing
                                      ? target.threads(op.kind, type.element, kWide).elements
                                      : 1;
      }
      if (const char *size_class = size_class_of(variant)) {
        const Schedule winner = winners.choose(op.name, type.name, size_class, {0});
        if (winner.vector != 0) kernel.threads = wide_threads(type.element, winner);
        const auto twin = std::ranges::find_if(kernels, [&](const DeviceKernelSpec &other) {
          return other.type.slot == type.slot && other.threads == kernel.threads &&
                 size_class_of(other.variant) != nullptr;
        });
        if (twin != kernels.end()) kernel.symbol = twin->symbol;
      }
      kernels.push_back(kernel);
    }
  }
  return kernels;
}

std::string device_op_statements(const DeviceTarget &target, const OpEntry &op,
                                 const Winners &winners, const std::string &entry) {
  const std::vector<DeviceKernelSpec> kernels = device_kernels(target, op, winners);
  if (kernels.empty()) return "";
  std::ostringstream source;
  source << "  " << entry << " = {\n#include \"" << op.name << "_" << target.name
         << ".inc\"\n  };\n";
  for (const DeviceKernelSpec &kernel : kernels) {
    const auto [elements, spacing, block_threads, alignment] = kernel.threads;
    source << "  " << entry << ".kernels[" << kernel.type.slot << "][" << int{kernel.variant}
           << "] = {\"" << kernel.symbol << "\", " << elements * spacing << ", " << spacing << ", "
           << block_threads << ", " << alignment << "};\n";
  }
  return source.str();
}

std::string device_table_source(const DeviceTarget &target, const Winners &winners) {
  const std::vector<OpEntry> &ops = op_table();
  std::ostringstream source;
  source << "#include \"runtime/device/device.h\"\n\nnamespace sluice {\n"
         << "static constexpr auto kTable = [] {\n  std::array<DeviceOp, " << ops.size()
         << "> table{};\n";
  for (size_t index = 0; index < ops.size(); ++index)
    source << device_op_statements(target, ops[index], winners,
                                   "table[" + std::to_string(index) + "]");
  source << "  return table;\n}();\nstatic_assert(kTable.size() == kOpCount);\n"
         << "constinit const std::span<const DeviceOp> device_ops::" << target.name
         << " = kTable;\n}  // namespace sluice\n";
  return source.str();
}

}  // namespace sluice
