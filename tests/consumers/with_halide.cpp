#include <HalideBuffer.h>
#include <sluice/sluice.h>

#include "doubled.h"

int main() {
  Halide::Runtime::Buffer<float, 1> x(100);
  Halide::Runtime::Buffer<float, 1> y(100);
  x.fill(0.5F);
  const sluice_output view = sluice_dense_output(y.data(), SLUICE_F32, 1, 100);
  if (doubled(x, y) != 0 || sluice_silu(nullptr, sluice_as_input(view), view) != SLUICE_OK)
    return 1;
  return y(99) > 0.73105F && y(99) < 0.73106F ? 0 : 1;
}
