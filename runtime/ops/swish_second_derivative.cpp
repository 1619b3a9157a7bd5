#include <cmath>

#include "runtime/dispatch.h"

sluice_status sluice_swish_second_derivative(const sluice_context *context, sluice_input x,
                                             float beta, sluice_input dy, sluice_output result) {
  if (!std::isfinite(beta)) return SLUICE_ERROR_INVALID_BETA;
  return sluice::dispatch<2, 1>(context, sluice::ops::swish_second_derivative,
                                {{&x, &dy}, {&result}}, {&beta, 1});
}
