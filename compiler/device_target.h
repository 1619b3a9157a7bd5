// What the GPU targets share: their kernel table and the mapping of loops to threads.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/lowering/tile.h"
#include "compiler/pipeline.h"
#include "runtime/kernel.h"
#include "schedules/schedule.h"

namespace sluice {

struct ThreadSchedule {
  int elements;       // that one thread computes
  int spacing;        // between them, in columns; neighbouring threads fill the gaps
  int block_threads;  // the runtime shapes a block to fit the rows
  int alignment;      // in bytes, that each row must start on

  bool operator==(const ThreadSchedule &) const = default;
};

struct DeviceKernelSpec {
  const OpEntry *op;
  OpType type;
  DeviceVariant variant;
  ThreadSchedule threads;
  std::string symbol;  // variants with one schedule share it
};

struct DeviceTarget {
  std::string name;
  std::vector<DeviceVariant> variants;
  std::function<ThreadSchedule(Element, DeviceVariant)> threads;
  // Writes the kernels of one op to files that start with `stem`.
  std::function<void(const std::vector<DeviceKernelSpec> &, const std::string &stem)> compile;
};

std::vector<DeviceTarget> &device_targets();

struct RegisterDeviceTarget {
  explicit RegisterDeviceTarget(DeviceTarget (*describe)()) {
    device_targets().push_back(describe());
  }
};

// A dense kernel with this schedule.
ThreadSchedule wide_threads(Element element, const Schedule &schedule);

// Null for a variant that is not tuned.
const char *size_class_of(DeviceVariant variant);

std::vector<DeviceKernelSpec> device_kernels(const DeviceTarget &target, const OpEntry &op,
                                             const Winners &winners);

// C++ source for the runtime's table of every op on one target.
std::string device_table_source(const DeviceTarget &target, const Winners &winners);

// The work of the thread at (`thread_x`, `thread_y`). `whole_tile` gives the code for a thread
// whose elements are all inside the row.
Halide::Internal::LoweredFunc lower_thread(const DeviceKernelSpec &kernel,
                                           const Halide::Target &target, const Method &method,
                                           const TileCode &whole_tile);

}  // namespace sluice
