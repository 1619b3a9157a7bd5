#pragma once

#include "generators/logit.h"

namespace sluice {

// For any x and beta that a custom op has computed.
Logit computed_logit(const Expr &x, const Expr &beta);

}  // namespace sluice
