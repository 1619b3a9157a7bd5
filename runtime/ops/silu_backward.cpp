#include "runtime/dispatch.h"

sluice_status sluice_silu_backward(const sluice_context *context, sluice_input x, sluice_input dy,
                                   sluice_output dx) {
  return sluice::dispatch<2, 1>(context, sluice::ops::silu_backward, {{&x, &dy}, {&dx}});
}
