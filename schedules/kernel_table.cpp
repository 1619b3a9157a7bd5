#include "schedules/kernel_table.h"

#include <sstream>

#include "schedules/pipeline.h"

namespace sluice {
namespace {

constexpr std::array kLayoutNames{"dense", "special"};
constexpr std::array<const char *, kTypeSlots> kSlotSuffixes{"", "", "", "_fast", "_extended"};
constexpr int kPrefetchBytes = 8192;

Schedule untuned(const KernelSpec &kernel, const OpTraits &traits, const CpuTarget &target) {
  const int lanes = target.register_bytes() / storage_type(kernel.element).bytes();
  // Separating interleaved inputs makes an op heavier.
  const bool interleaves = kernel.layout == kSpecial && traits.interleaves();
  Schedule schedule = target.schedules.at(std::max(traits.weight, interleaves ? kGeneral : kPlain));
  if (traits.looks_up()) schedule.vector = std::max(schedule.vector, lanes);
  if (kernel.role == kEdge) return {std::min(lanes, schedule.vector)};
  if (traits.reduces_rows) return {std::min(schedule.vector, kSmallestGroup)};
  if (kernel.role != kLarge || !target.streams || !traits.may_stream) return schedule;
  // Half a cache line at a time would leave the write-combining buffers part full.
  schedule.vector = std::max(schedule.vector, kCacheLine / storage_type(kernel.element).bytes());
  schedule.prefetch = kPrefetchBytes;
  schedule.stream = true;
  return schedule;
}

// Each with its place in CpuKernels.
std::vector<std::pair<Element, int>> types_of(const OpTraits &traits, const CpuTarget &target) {
  std::vector<std::pair<Element, int>> types;
  if (!traits.on_cpus) return types;
  for (const Element element : traits.elements) types.emplace_back(element, types.size());
  if (traits.has_fast_form) types.emplace_back(Element::f32, kFastF32);
  if (traits.looks_up() && target.lookup_extension.selector)
    types.emplace_back(Element::byte, kExtendedLookup);
  return types;
}

// Adds the kernels of one type and layout, for every tuning. `like` has the fields that they share.
void add_roles(const KernelSpec &like, const OpTraits &traits, const TunedTarget &tuned,
               std::vector<KernelSpec> &kernels) {
  const auto &[target, tunings] = tuned;
  const std::string type = element_name(like.element) + kSlotSuffixes.at(like.type_index);
  const std::string prefix = "sluice_kernel_" + like.op + "_" + type + "_" +
                             Halide::Internal::replace_all(target.name, "-", "_") + "_" +
                             kLayoutNames.at(like.layout) + "_";
  const auto siblings = std::ssize(kernels);
  for (size_t tuning = 0; tuning < tunings.size(); ++tuning) {
    for (const Role role : {kSmall, kMedium, kLarge, kEdge}) {
      if (traits.reduces_rows && role != kSmall) continue;
      KernelSpec kernel = like;
      kernel.role = role;
      kernel.tuning = tuning;
      kernel.schedule = untuned(kernel, traits, target);
      if (like.layout == kDense) {
        kernel.schedule =
            tunings[tuning].choose(like.op, type, kRoleNames.at(role), kernel.schedule);
      }
      // Stride 2 has no masked form.
      kernel.masked =
          role == kEdge && target.masked_edges && (like.layout == kDense || !traits.interleaves());
      const auto twin =
          std::find_if(kernels.begin() + siblings, kernels.end(), [&](const KernelSpec &other) {
            return other.schedule == kernel.schedule && other.masked == kernel.masked;
          });
      const std::string suffix = tuning == 0 ? "" : "_" + std::to_string(tuning);
      kernel.symbol = twin != kernels.end() ? twin->symbol : prefix + kRoleNames.at(role) + suffix;
      kernels.push_back(kernel);
    }
  }
}

}  // namespace

std::vector<KernelSpec> cpu_kernels(const std::string &op, const TunedTarget &tuned) {
  const OpTraits traits = traits_of(op);
  std::vector<KernelSpec> kernels;
  for (const auto &[element, type_index] : types_of(traits, tuned.target)) {
    for (const Layout layout : {kDense, kSpecial}) {
      if (layout == kSpecial && traits.special_strides.empty()) continue;
      add_roles({op, element, type_index, layout}, traits, tuned, kernels);
    }
  }
  return kernels;
}

std::string kernel_table_source(const std::string &op, size_t op_index,
                                const std::vector<TunedTarget> &targets) {
  std::ostringstream declarations;
  std::ostringstream entries;
  size_t rows = 0;  // one for each tuning of each target
  for (const TunedTarget &tuned : targets) {
    for (const KernelSpec &kernel : cpu_kernels(op, tuned)) {
      declarations << "extern \"C\" KernelFunction " << kernel.symbol << ";\n";
      entries << "  table[" << rows + kernel.tuning << "][" << kernel.type_index << "]["
              << int{kernel.layout} << "][" << int{kernel.role} << "] = {" << kernel.symbol << ", "
              << kernel.tile() << ", " << kernel.schedule.stream << "};\n";
    }
    rows += tuned.tunings.size();
  }
  const OpTraits traits = traits_of(op);
  std::ostringstream source;
  source << "#include \"runtime/op.h\"\n\nnamespace sluice {\n"
         << declarations.str() << "\nstatic constexpr auto kTable = [] {\n  std::array<CpuKernels, "
         << rows << "> table{};\n"
         << entries.str() << "  return table;\n}();\n\nconst Op ops::" << op << "{" << op_index
         << ", kTable.data(), {";
  for (const int stride : traits.special_strides) source << stride << ", ";
  source << "}, " << traits.sums_last_output << ", " << traits.reduces_rows
         << "};\n}  // namespace sluice\n";
  return source.str();
}

std::string target_table_source(const std::vector<TunedTarget> &targets) {
  std::ostringstream source;
  source << "#include \"runtime/cpu/targets.h\"\n\nnamespace sluice {\n"
         << "constexpr CpuTargetInfo kTable[] = {\n";
  for (const auto &[target, tunings] : targets) {
    for (const Winners &tuning : tunings) {
      const uint64_t threshold = tuning.streaming_threshold;
      source << "    {\"" << target.name << "\", \"" << target.halide.to_string() << "\", \""
             << target.lookup_extension.feature << "\", "
             << (threshold == 0 ? kStreamingThreshold : threshold) << ", \"" << tuning.name
             << "\", {" << tuning.measured_on.family << ", " << tuning.measured_on.model << "}},\n";
    }
  }
  source << "};\nconstinit const std::span<const CpuTargetInfo> kCpuTargets = kTable;\n"
         << "}  // namespace sluice\n";
  return source.str();
}

}  // namespace sluice
