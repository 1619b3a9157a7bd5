#include <cmath>

#include "runtime/dispatch.h"

sluice_status sluice_swish_backward(const sluice_context *context, sluice_input x, float beta,
                                    sluice_input dy, sluice_output dx) {
  if (!std::isfinite(beta)) return SLUICE_ERROR_INVALID_BETA;
  return sluice::dispatch<2, 1>(context, sluice::ops::swish_backward, {{&x, &dy}, {&dx}},
                                {&beta, 1});
}
