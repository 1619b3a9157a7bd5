#include <cmath>

#include "runtime/dispatch.h"

sluice_status sluice_swish(const sluice_context *context, sluice_input x, float beta,
                           sluice_output y) {
  if (!std::isfinite(beta)) return SLUICE_ERROR_INVALID_BETA;
  return sluice::dispatch<1, 1>(context, sluice::ops::swish, {{&x}, {&y}}, {&beta, 1});
}
