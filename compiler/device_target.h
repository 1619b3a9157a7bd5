// What the GPU targets share: which kernels an op has, and the runtime's table of them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/lowering/instructions.h"
#include "compiler/pipeline.h"
#include "runtime/kernel.h"
#include "schedules/gpu_loops.h"
#include "schedules/schedule.h"

namespace sluice {

struct DeviceKernelSpec {
  const OpEntry *op;
  OpType type;
  DeviceVariant variant;
  ThreadSchedule threads;
  std::string symbol;  // variants with one schedule share it
};

struct DeviceTarget {
  std::string name;
  Halide::Target halide;  // that its threads are lowered for
  bool runs_on_cpus;
  bool branches_on_range;  // otherwise every value goes through the range guards
  std::function<Method(Element)> method;
  std::function<std::vector<Selector>(Element)> selectors;
  std::function<ThreadSchedule(OpKind, Element, DeviceVariant)> threads;
  // Writes the kernels of one op to files that start with `stem`.
  void (*write)(const DeviceTarget &, const std::vector<DeviceKernelSpec> &,
                const std::string &stem);

  void compile(const std::vector<DeviceKernelSpec> &kernels, const std::string &stem) const {
    write(*this, kernels, stem);
  }
};

std::vector<DeviceTarget> &device_targets();

struct RegisterDeviceTarget {
  explicit RegisterDeviceTarget(DeviceTarget (*describe)()) {
    device_targets().push_back(describe());
  }
};

// A dense kernel with this schedule.
ThreadSchedule wide_threads(Element element, const Schedule &schedule);

bool is_in_layout(DeviceVariant variant);
// Whether a thread loops over its share of the call, rather than taking one tile.
bool takes_turns(const DeviceKernelSpec &kernel);

// Null for a variant that is not tuned.
const char *size_class_of(DeviceVariant variant);

std::vector<DeviceKernelSpec> device_kernels(const DeviceTarget &target, const OpEntry &op,
                                             const Winners &winners);

// C++ statements that fill the DeviceOp named `entry`.
std::string device_op_statements(const DeviceTarget &target, const OpEntry &op,
                                 const Winners &winners, const std::string &entry);

// C++ source for the runtime's table of every op on one target.
std::string device_table_source(const DeviceTarget &target, const Winners &winners);

}  // namespace sluice
