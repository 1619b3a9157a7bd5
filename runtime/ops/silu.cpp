#include "runtime/dispatch.h"

sluice_status sluice_silu(const sluice_context *context, sluice_input x, sluice_output y) {
  return sluice::dispatch<1, 1>(context, sluice::ops::silu, {{&x}, {&y}});
}
