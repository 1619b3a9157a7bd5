// The build's generator: writes kernels, and the tables through which the runtime finds them.
#include <algorithm>
#include <exception>
#include <iostream>
#include <span>

#include "schedules/cpu_module.h"
#include "schedules/device_target.h"
#include "schedules/pipeline.h"

namespace sluice {
namespace {

using Halide::Internal::split_string;

constexpr const char *kUsage =
    "usage: sluice_generate kernels PLATFORM OP TARGET STEM\n"
    "       sluice_generate tables PLATFORM OP,... TARGET,... FOLDER\n"
    "PLATFORM is a Halide arch-bits-os, such as x86-64-linux.";

void write_tables(const Halide::Target &platform, const std::string &ops, const std::string &names,
                  const std::string &folder) {
  std::vector<CpuTarget> targets;
  for (const std::string &name : split_string(names, ",")) {
    targets.push_back(find_cpu_target(name, platform));
  }
  // The runtime takes the first that the CPU supports.
  std::ranges::stable_sort(targets, std::greater{}, [](const CpuTarget &target) {
    return std::pair(target.register_bytes(), target.halide.get_features_bitset().count());
  });
  write_text(folder + "/targets.cpp", target_table_source(targets));
  size_t index = 0;
  for (const std::string &op : split_string(ops, ",")) {
    write_text(folder + "/" + op + "_table.cpp", kernel_table_source(op, index++, targets));
  }
  for (const DeviceTarget &device : device_targets()) {
    write_text(folder + "/" + device.name + "_table.cpp",
               device_table_source(device, split_string(ops, ",")));
  }
}

void run(const std::vector<std::string> &args) {
  if (args.size() == 5 && args[0] == "kernels") {
    for (const DeviceTarget &device : device_targets()) {
      if (device.name == args[3]) return device.compile(device_kernels(device, args[2]), args[4]);
    }
    const CpuTarget target = find_cpu_target(args[3], Halide::Target(args[1]));
    compile_cpu_module(cpu_kernels(args[2], target), target, args[4]);
  } else if (args.size() == 5 && args[0] == "tables") {
    write_tables(Halide::Target(args[1]), args[2], args[3], args[4]);
  } else {
    throw std::runtime_error(kUsage);
  }
}

}  // namespace
}  // namespace sluice

int main(int argc, char **argv) {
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
