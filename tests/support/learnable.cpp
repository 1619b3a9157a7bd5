#include "tests/support/learnable.h"

namespace sluice::testing {

Operation learnable_swish() {
  return {"learnable_swish", 2, 1, swish(1).bounds, [](const sluice_context *context, auto v) {
            return sluice_learnable_swish(context, sluice_as_input(v[0]), sluice_as_input(v[1]),
                                          v[2]);
          }};
}

Operation learnable_swish_backward() {
  return {"learnable_swish_backward", 3, 3, swish_backward(1).bounds,
          [](const sluice_context *context, auto v) {
            return sluice_learnable_swish_backward(context, sluice_as_input(v[0]),
                                                   sluice_as_input(v[1]), sluice_as_input(v[2]),
                                                   v[3], v[4], v[5].data, v[5].cols);
          }};
}

}  // namespace sluice::testing
