#include <sluice/sluice.h>

int main(void) {
  float x = 64;
#ifndef WITHOUT_SLUICE
  const sluice_output view = sluice_dense_output(&x, SLUICE_F32, 1, 1);
  if (sluice_silu(NULL, sluice_as_input(view), view) != SLUICE_OK) return 1;
#endif
  return x == 64 ? 0 : 1;
}
