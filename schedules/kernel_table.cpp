#include "schedules/kernel_table.h"

#include <array>
#include <sstream>

#include "schedules/pipeline.h"

namespace sluice {
namespace {

constexpr std::array kElementNames{"f32", "f16", "bf16"};
constexpr std::array kLayoutNames{"dense", "special"};
constexpr std::array kRoleNames{"body", "streaming", "edge"};

KernelSpec scheduled(KernelSpec kernel, const OpTraits &traits, const CpuTarget &target) {
  if (kernel.role == kEdge) {
    kernel.loops = {.tile = target.register_bytes() / storage_type(kernel.element).bytes()};
    // Stride 2 has no masked form.
    kernel.masked =
        target.masked_edges && (kernel.layout == kDense || traits.special_strides[0] != 2);
  } else {
    kernel.loops = target.loops({kernel.element, kernel.role == kStreaming, traits.is_gradient});
  }
  kernel.symbol = "sluice_kernel_" + kernel.op + "_" + kernel.type_name() + "_" +
                  Halide::Internal::replace_all(target.name, "-", "_") + "_" +
                  kLayoutNames.at(kernel.layout) + "_" + kRoleNames.at(kernel.role);
  return kernel;
}

}  // namespace

std::string element_name(Element element) { return kElementNames.at(static_cast<size_t>(element)); }

std::string KernelSpec::type_name() const { return fast ? "f32_fast" : element_name(element); }

std::vector<KernelSpec> cpu_kernels(const std::string &op, const CpuTarget &target) {
  const OpTraits traits = traits_of(op);
  std::vector<KernelSpec> kernels;
  if (traits.is_device_helper) return kernels;
  for (int type = 0; type < (traits.is_gradient ? kElementTypeCount : kFastF32 + 1); ++type) {
    const bool fast = type == kFastF32;
    const Element element = fast ? Element::f32 : static_cast<Element>(type);
    for (const Layout layout : {kDense, kSpecial}) {
      if (layout == kSpecial && traits.special_strides.empty()) continue;
      for (const Role role : {kBody, kStreaming, kEdge}) {
        if (role == kStreaming && (!target.streams || traits.sums_last_output)) continue;
        kernels.push_back(scheduled({op, element, fast, layout, role}, traits, target));
      }
    }
  }
  return kernels;
}

std::string kernel_table_source(const std::string &op, size_t op_index,
                                const std::vector<CpuTarget> &targets) {
  std::ostringstream declarations;
  std::ostringstream entries;
  for (size_t index = 0; index < targets.size(); ++index) {
    for (const KernelSpec &kernel : cpu_kernels(op, targets[index])) {
      declarations << "extern \"C\" KernelFunction " << kernel.symbol << ";\n";
      entries << "  table[" << index << "][" << kernel.type_index() << "][" << int{kernel.layout}
              << "][" << int{kernel.role} << "] = {" << kernel.symbol << ", "
              << (kernel.masked ? 1 : kernel.loops.tile) << "};\n";
    }
  }
  const OpTraits traits = traits_of(op);
  std::ostringstream source;
  source << "#include \"runtime/op.h\"\n\nnamespace sluice {\n"
         << declarations.str() << "\nconstexpr auto kTable = [] {\n  std::array<CpuKernels, "
         << targets.size() << "> table{};\n"
         << entries.str() << "  return table;\n}();\n\nconst Op ops::" << op << "{" << op_index
         << ", kTable.data(), {";
  for (const int stride : traits.special_strides) source << stride << ", ";
  source << "}, " << std::boolalpha << traits.sums_last_output << "};\n}  // namespace sluice\n";
  return source.str();
}

std::string target_table_source(const std::vector<CpuTarget> &targets) {
  std::ostringstream source;
  source << "#include \"runtime/cpu/targets.h\"\n\nnamespace sluice {\n"
         << "constexpr CpuTargetInfo kTable[] = {\n";
  for (const CpuTarget &target : targets) {
    source << "    {\"" << target.name << "\", \"" << target.halide.to_string() << "\"},\n";
  }
  source << "};\nconstinit const std::span<const CpuTargetInfo> kCpuTargets = kTable;\n"
         << "}  // namespace sluice\n";
  return source.str();
}

}  // namespace sluice
