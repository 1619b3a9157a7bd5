#include "runtime/dispatch.h"
#include "runtime/gating.h"

sluice_status sluice_swiglu_backward_with_result(const sluice_context *context, sluice_input gate,
                                                 sluice_input up, const sluice_gating *gating,
                                                 sluice_input dy, sluice_output dgate,
                                                 sluice_output dup, sluice_output y) {
  using namespace sluice;
  const CheckedGating checked = check_gating(gating);
  if (checked.status != SLUICE_OK) return checked.status;
  const Op &op =
      checked.plain ? ops::swiglu_backward_with_result : ops::general_swiglu_backward_with_result;
  return dispatch<3, 3>(context, op, {{&gate, &up, &dy}, {&dgate, &dup, &y}}, checked.parameters);
}
