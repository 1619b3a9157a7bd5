// Exact tests for views that share memory. The stride of a dimension of extent 1 must be 0.
#pragma once

#include "runtime/call.h"

namespace sluice {

bool overlaps_itself(const Call &call, const Operand &view);

// For two views of equal strides, the second `distance` bytes after the first.
bool share_bytes(const Call &call, const Operand &view, int64_t distance);

}  // namespace sluice
