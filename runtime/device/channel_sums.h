// Sums on a device without atomics: each thread leaves a partial sum in the workspace, and further
// launches add those up. The order depends on the call's shape alone.
#pragma once

#include "runtime/beta.h"
#include "runtime/device/device.h"

namespace sluice {

int64_t workspace_floats(int64_t rows, int64_t cols, Channels channels);

sluice_status sum_channels_on_device(Device &device, const Op &op, Call call, DeviceMemory memory,
                                     Channels channels);

}  // namespace sluice
