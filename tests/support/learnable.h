// The learnable Swish as Operations. Their views differ in shape and type, so they are not in
// operations() and have no `exact`.
#pragma once

#include "testbed/operations.h"

namespace sluice::testing {

// Takes x, beta, y.
Operation learnable_swish();
// Takes x, beta, dy, dx, dbeta and a row of workspace.
Operation learnable_swish_backward();

}  // namespace sluice::testing
