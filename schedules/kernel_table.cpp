#include "schedules/kernel_table.h"

#include <array>
#include <sstream>

namespace sluice {
namespace {

constexpr std::array kElementNames{"f32", "f16", "bf16"};
constexpr std::array<const char *, kVariantCount> kVariantNames{
    "dense", "dense_streaming", "interleaved", "interleaved_streaming", "edge"};

bool exists(const KernelSpec &kernel, const CpuTarget &target) {
  if (kernel.streaming() && !target.streams) return false;
  if (kernel.interleaved()) return kernel.op.find("swiglu") != std::string::npos;
  return kernel.variant != kEdge || target.masked_edges;
}

}  // namespace

std::string element_name(Element element) { return kElementNames.at(static_cast<size_t>(element)); }

std::vector<KernelSpec> cpu_kernels(const std::string &op, const CpuTarget &target) {
  std::vector<KernelSpec> kernels;
  for (const Element element : {Element::f32, Element::f16, Element::bf16}) {
    for (int variant = 0; variant < kVariantCount; ++variant) {
      KernelSpec kernel{.op = op, .element = element, .variant = static_cast<Variant>(variant)};
      if (!exists(kernel, target)) continue;
      kernel.loops = variant == kEdge ? LoopSchedule{.tile = target.register_bytes() / 4}
                                      : target.loops(element, kernel.streaming());
      kernel.symbol = "sluice_kernel_" + op + "_" + element_name(element) + "_" +
                      Halide::Internal::replace_all(target.name, "-", "_") + "_" +
                      kVariantNames.at(variant);
      kernels.push_back(kernel);
    }
  }
  return kernels;
}

std::string kernel_table_source(const std::string &op, const std::vector<CpuTarget> &targets) {
  std::ostringstream declarations;
  std::ostringstream entries;
  for (size_t index = 0; index < targets.size(); ++index) {
    for (const KernelSpec &kernel : cpu_kernels(op, targets[index])) {
      declarations << "extern \"C\" KernelFunction " << kernel.symbol << ";\n";
      entries << "  table[" << index << "][" << static_cast<int>(kernel.element) << "]["
              << static_cast<int>(kernel.variant) << "] = {" << kernel.symbol << ", "
              << (kernel.variant == kEdge ? 1 : kernel.loops.tile) << "};\n";
    }
  }
  return "#include \"runtime/op.h\"\n\nnamespace sluice {\n" + declarations.str() +
         "\nconstexpr auto kTable = [] {\n  std::array<CpuKernels, " +
         std::to_string(targets.size()) + "> table{};\n" + entries.str() +
         "  return table;\n}();\n\nconst Op ops::" + op + "{\"" + op +
         "\", kTable.data()};\n}  // namespace sluice\n";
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
