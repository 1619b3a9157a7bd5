// One GPU kernel, lowered to the work of a thread.
#pragma once

#include "compiler/device_target.h"
#include "compiler/lowering/bridge.h"

namespace sluice {

// A kernel with a given scale has this operand after its outputs, and reads the scale from there
// if the parameter is 0.
inline constexpr const char *kScaleOperand = "scale_in_memory";

struct DeviceThread {
  Halide::Internal::LoweredFunc function;  // with the target's instructions selected
  bool has_scale_operand;
};

// Besides its arguments it uses `thread_x`, `thread_y`, and the integers of DeviceArguments.
DeviceThread lower_thread(const DeviceKernelSpec &kernel, const DeviceTarget &target,
                          Bridge &bridge);

}  // namespace sluice
