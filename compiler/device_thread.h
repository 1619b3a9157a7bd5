// One GPU kernel, lowered to the work of a thread.
#pragma once

#include "compiler/device_target.h"
#include "compiler/lowering/bridge.h"
#include "compiler/lowering/experts.h"

namespace sluice {

// The names of the integers in DeviceArguments, in order.
#define SLUICE_NAME(name) #name,
inline constexpr std::array kDeviceIntegers{SLUICE_DEVICE_INTEGERS(SLUICE_NAME)};
#undef SLUICE_NAME

struct DeviceThread {
  Halide::Internal::LoweredFunc function;  // with the target's instructions selected
  std::vector<ExtraOperand> extras;
};

// Besides its arguments it uses `thread_x`, `thread_y`, and the integers of DeviceArguments.
DeviceThread lower_thread(const DeviceKernelSpec &kernel, const DeviceTarget &target,
                          Bridge &bridge);

}  // namespace sluice
