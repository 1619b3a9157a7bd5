// The C and C++ that stand between a custom op's kernels and its callers.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "compiler/device_target.h"
#include "compiler/kernel_table.h"

namespace sluice {

struct TunedTargets {
  std::vector<TunedTarget> cpus;  // the best first
  std::vector<std::pair<const DeviceTarget *, Winners>> devices;
};

// Declares a C function for each op.
std::string custom_header(const std::vector<const OpEntry *> &ops);

// Defines one of them, with its tables.
std::string custom_op_source(const OpEntry &op, const TunedTargets &targets);

// Lists them for the tuner's probe.
std::string custom_tunables_source(const std::vector<const OpEntry *> &ops);

}  // namespace sluice
