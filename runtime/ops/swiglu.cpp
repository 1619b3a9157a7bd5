#include "runtime/dispatch.h"
#include "runtime/gating.h"

sluice_status sluice_swiglu(const sluice_context *context, sluice_input gate, sluice_input up,
                            const sluice_gating *gating, sluice_output y) {
  const sluice::CheckedGating checked = sluice::check_gating(gating);
  if (checked.status != SLUICE_OK) return checked.status;
  const sluice::Op &op = checked.plain ? sluice::ops::swiglu : sluice::ops::general_swiglu;
  return sluice::dispatch<2, 1>(context, op, {{&gate, &up}, {&y}}, checked.parameters);
}
