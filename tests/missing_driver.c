/* Run with drivers that export nothing: the program starts, the CPU works, each GPU says why not.
 */
#include <sluice/cuda.h>
#include <sluice/opencl.h>

int main(void) {
  sluice_context *cuda = NULL;
  sluice_context *opencl = NULL;
  float x = 8;
  const sluice_output view = sluice_dense_output(&x, SLUICE_F32, 1, 1);
  const int as_expected =
      sluice_cuda_context_create(NULL, NULL, &cuda) == SLUICE_ERROR_NO_CUDA_DRIVER &&
      sluice_opencl_context_create(NULL, NULL, &opencl) == SLUICE_ERROR_NO_OPENCL_DRIVER &&
      sluice_swish(NULL, sluice_as_input(view), 0, view) == SLUICE_OK;
  return as_expected && x == 4 ? 0 : 1;
}
