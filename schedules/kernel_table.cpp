#include "schedules/kernel_table.h"

#include <array>
#include <sstream>

namespace sluice {
namespace {

constexpr std::array kElementNames{"f32", "f16", "bf16"};
constexpr std::array kLayoutNames{"dense", "interleaved"};
constexpr std::array kRoleNames{"body", "streaming", "edge"};

KernelSpec specify(const std::string &op, Element element, Layout layout, Role role,
                   const CpuTarget &target) {
  KernelSpec kernel{.op = op, .element = element, .layout = layout, .role = role};
  if (role == kEdge) {
    kernel.loops = {.tile = target.register_bytes() / storage_type(element).bytes()};
    // Halide has no masked form of a strided load.
    kernel.masked = target.masked_edges && layout == kDense;
  } else {
    kernel.loops = target.loops(element, role == kStreaming);
  }
  kernel.symbol = "sluice_kernel_" + op + "_" + element_name(element) + "_" +
                  Halide::Internal::replace_all(target.name, "-", "_") + "_" +
                  kLayoutNames.at(layout) + "_" + kRoleNames.at(role);
  return kernel;
}

}  // namespace

std::string element_name(Element element) { return kElementNames.at(static_cast<size_t>(element)); }

std::vector<KernelSpec> cpu_kernels(const std::string &op, const CpuTarget &target) {
  std::vector<KernelSpec> kernels;
  for (const Element element : {Element::f32, Element::f16, Element::bf16}) {
    for (const Layout layout : {kDense, kInterleaved}) {
      if (layout == kInterleaved && op.find("swiglu") == std::string::npos) continue;
      for (const Role role : {kBody, kStreaming, kEdge}) {
        if (role == kStreaming && !target.streams) continue;
        kernels.push_back(specify(op, element, layout, role, target));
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
      entries << "  table[" << index << "][" << static_cast<int>(kernel.element) << "]["
              << int{kernel.layout} << "][" << int{kernel.role} << "] = {" << kernel.symbol << ", "
              << (kernel.masked ? 1 : kernel.loops.tile) << "};\n";
    }
  }
  return "#include \"runtime/op.h\"\n\nnamespace sluice {\n" + declarations.str() +
         "\nconstexpr auto kTable = [] {\n  std::array<CpuKernels, " +
         std::to_string(targets.size()) + "> table{};\n" + entries.str() +
         "  return table;\n}();\n\nconst Op ops::" + op + "{" + std::to_string(op_index) +
         ", kTable.data()};\n}  // namespace sluice\n";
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
