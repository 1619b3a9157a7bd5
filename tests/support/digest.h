#pragma once

#include "testbed/backend.h"

namespace sluice::testing {

// A line for each operation with a hash of its f32 results, on inputs that are the same everywhere.
// All NaNs count as one.
std::string digest(Backend &backend);

}  // namespace sluice::testing
