// The build's generator: writes kernels and the tables through which the runtime finds them, and
// answers the tuner's questions.
#include <algorithm>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <set>

#include "compiler/cpu_module.h"
#include "compiler/custom_check.h"
#include "compiler/custom_source.h"
#include "compiler/device_target.h"
#include "schedules/autoschedule.h"

namespace sluice {
namespace {

using Halide::Target;
using Halide::Internal::split_string;
using Strings = std::vector<std::string>;

constexpr const char *kUsage =
    "usage: sluice_generate kernels PLATFORM OP TARGET STEM\n"
    "       sluice_generate tables PLATFORM TARGET,... FOLDER\n"
    "       sluice_generate declare HEADER LIST_FOR_TUNER CUSTOM_OP...\n"
    "       sluice_generate define PLATFORM TARGET,... FOLDER CUSTOM_OP...\n"
    "       sluice_generate candidates PLATFORM OP TARGET STEM 'TYPE SCHEDULE'...\n"
    "       sluice_generate untuned PLATFORM OP TARGET\n"
    "       sluice_generate autoschedule PLATFORM OP TARGET TYPE PLUGIN NAME elements=N "
    "KEY=VALUE...\n"
    "       sluice_generate fingerprints OP...\n"
    "PLATFORM is a Halide arch-bits-os, such as x86-64-linux.";

const DeviceTarget *find_device(const std::string &name) {
  const auto found = std::ranges::find(device_targets(), name, &DeviceTarget::name);
  return found == device_targets().end() ? nullptr : &*found;
}

// Kernels with one schedule share a symbol, which is compiled once.
template <typename Spec>
std::vector<Spec> distinct(std::vector<Spec> kernels) {
  std::set<std::string> symbols;
  std::erase_if(kernels, [&](const Spec &kernel) { return !symbols.insert(kernel.symbol).second; });
  return kernels;
}

void write_kernels(const Target &platform, const OpEntry &op, const std::string &name,
                   const std::filesystem::path &stem) {
  const std::vector<Winners> tunings = read_tunings(stem.parent_path(), name, {op.name});
  if (const DeviceTarget *device = find_device(name)) {
    return device->compile(distinct(device_kernels(*device, op, tunings[0])), stem);
  }
  const CpuTarget target = find_cpu_target(name, platform);
  compile_cpu_module(distinct(cpu_kernels(op, {target, tunings})), target, stem);
}

TunedTargets read_targets(const Target &platform, const std::string &names,
                          const std::string &folder) {
  Strings ops;
  for (const OpEntry &op : op_table()) ops.push_back(op.name);
  TunedTargets targets;
  for (const std::string &name : split_string(names, ",")) {
    const std::vector<Winners> tunings = read_tunings(folder, name, ops);
    if (const DeviceTarget *device = find_device(name)) {
      targets.devices.emplace_back(device, tunings[0]);
    } else {
      targets.cpus.push_back({find_cpu_target(name, platform), tunings});
    }
  }
  // The runtime takes the first that the CPU supports.
  std::ranges::stable_sort(targets.cpus, std::greater{}, [](const TunedTarget &tuned) {
    return std::pair(tuned.target.register_bytes(),
                     tuned.target.halide.get_features_bitset().count());
  });
  return targets;
}

void write_tables(const TunedTargets &targets, const std::string &folder) {
  for (const auto &[device, winners] : targets.devices)
    write_text(folder + "/" + device->name + "_table.cpp", device_table_source(*device, winners));
  if (targets.cpus.empty()) return;
  write_text(folder + "/targets.cpp", target_table_source(targets.cpus));
  for (const OpEntry &op : op_table())
    write_text(folder + "/" + op.name + "_table.cpp", kernel_table_source(op, targets.cpus));
}

void declare_custom_ops(const std::string &header, const std::string &list_for_tuner,
                        const Strings &names) {
  std::vector<const OpEntry *> ops;
  for (const std::string &name : names) check_custom_op(*ops.emplace_back(&op_named(name)));
  write_text(header, custom_header(ops));
  write_text(list_for_tuner, custom_tunables_source(ops));
}

void define_custom_ops(const TunedTargets &targets, const std::string &folder,
                       const Strings &names) {
  for (const std::string &name : names)
    write_text(folder + "/" + name + "_function.cpp", custom_op_source(op_named(name), targets));
}

// Compiles a dense kernel for each "TYPE SCHEDULE". Prints what tuner/candidate.cpp needs of each.
void write_candidates(const Target &platform, const OpEntry &op, const std::string &name,
                      const std::string &stem, const Strings &candidates) {
  const DeviceTarget *device = find_device(name);
  std::vector<KernelSpec> on_cpu;
  std::vector<DeviceKernelSpec> on_device;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const size_t space = candidates[index].find(' ');
    const OpType &type = op.type_named(candidates[index].substr(0, space));
    const Schedule schedule = Schedule::parse(candidates[index].substr(space + 1));
    const std::string symbol = "sluice_candidate_" + std::to_string(index);
    if (device != nullptr) {
      const ThreadSchedule threads = wide_threads(type.element, schedule);
      on_device.push_back({&op, type, kWide, threads, symbol});
      std::cout << symbol << " " << threads.elements << " " << threads.block_threads << " "
                << threads.alignment << "\n";
    } else {
      on_cpu.push_back({&op, type, kDense, kSmall, schedule, false, {}, symbol});
      std::cout << symbol << " " << on_cpu.back().tile() << " " << schedule.stream << "\n";
    }
  }
  if (device != nullptr) return device->compile(on_device, stem);
  compile_cpu_module(on_cpu, find_cpu_target(name, platform), stem);
}

// Prints the streaming threshold, and then a type, a size class and a schedule on each line.
void print_untuned(const Target &platform, const OpEntry &op, const std::string &name) {
  std::cout << kStreamingThreshold << "\n";
  if (const DeviceTarget *device = find_device(name)) {
    for (const DeviceKernelSpec &kernel : device_kernels(*device, op, {})) {
      if (size_class_of(kernel.variant) == nullptr) continue;
      std::cout << kernel.type.name << " " << size_class_of(kernel.variant) << " "
                << Schedule{.vector = kernel.threads.elements,
                            .block = kernel.threads.block_threads}
                       .text()
                << "\n";
    }
    return;
  }
  for (const KernelSpec &kernel : cpu_kernels(op, {find_cpu_target(name, platform), {Winners{}}})) {
    if (kernel.layout != kDense || kernel.role == kEdge || kernel.row != 0) continue;
    std::cout << kernel.type.name << " " << kRoleNames.at(kernel.role) << " "
              << kernel.schedule.text() << "\n";
  }
}

// Prints the schedule, and then the autoscheduler's own source for it.
void print_autoscheduled(const Target &platform, const OpEntry &op, const std::string &name,
                         const Strings &args) {
  const OpType &type = op.type_named(args.at(0));
  const std::optional<CpuTarget> cpu =
      find_device(name) == nullptr ? std::optional(find_cpu_target(name, platform)) : std::nullopt;
  Halide::load_plugin(args.at(1));
  Halide::AutoschedulerParams autoscheduler(args.at(2));
  for (size_t i = 3; i < args.size(); ++i) {
    const Strings setting = split_string(args[i], "=");
    autoscheduler.extra[setting.at(0)] = setting.at(1);
  }
  const int elements = std::stoi(autoscheduler.extra.at("elements"));
  autoscheduler.extra.erase("elements");
  OpPipeline pipeline = cpu ? OpPipeline(op, type, cpu->halide, cpu->method)
                            : OpPipeline(op, type, Target(platform.to_string() + "-" + name));
  const auto [schedule, source] =
      autoschedule(pipeline, autoscheduler, elements, cpu ? cpu->lanes_of(type.element) : 1);
  std::cout << schedule.text() << "\n" << source;
}

// Prints the version of Halide, and then a line for each of these ops that exists.
void print_fingerprints(const Strings &ops) {
  std::cout << HALIDE_VERSION_MAJOR << "." << HALIDE_VERSION_MINOR << "." << HALIDE_VERSION_PATCH
            << "\n";
  for (const OpEntry &op : op_table()) {
    if (std::ranges::find(ops, op.name) != ops.end())
      std::cout << op.name << " " << std::hex << fingerprint_of(op) << "\n";
  }
}

void run(const Strings &args) {
  const auto is = [&](const char *command, size_t arguments) {
    return args.size() > arguments && args[0] == command;
  };
  if (is("kernels", 4)) return write_kernels(Target(args[1]), op_named(args[2]), args[3], args[4]);
  const auto targets = [&] { return read_targets(Target(args[1]), args[2], args[3]); };
  if (is("tables", 3)) return write_tables(targets(), args[3]);
  if (is("declare", 3)) return declare_custom_ops(args[1], args[2], {args.begin() + 3, args.end()});
  if (is("define", 4)) return define_custom_ops(targets(), args[3], {args.begin() + 4, args.end()});
  if (is("candidates", 5))
    return write_candidates(Target(args[1]), op_named(args[2]), args[3], args[4],
                            {args.begin() + 5, args.end()});
  if (is("untuned", 3)) return print_untuned(Target(args[1]), op_named(args[2]), args[3]);
  if (is("autoschedule", 7))
    return print_autoscheduled(Target(args[1]), op_named(args[2]), args[3],
                               {args.begin() + 4, args.end()});
  if (is("fingerprints", 0)) return print_fingerprints({args.begin() + 1, args.end()});
  throw std::runtime_error(kUsage);
}

}  // namespace
}  // namespace sluice

int main(int argc, char **argv) {
  // A vector that LLVM makes of two scalars has spare lanes, whose arithmetic can raise a flag.
  setenv("HL_LLVM_ARGS", "-slp-threshold=1000000", 1);
  try {
    sluice::run({argv + 1, argv + argc});
    return 0;
  } catch (const Halide::Error &error) {
    std::cerr << error.what() << "\n";
  } catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
  }
  return 1;
}
