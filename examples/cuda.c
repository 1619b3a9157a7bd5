/* SwiGLU on device memory, in the caller's stream.
 *
 *   nvcc -Ibuild/install/include examples/cuda.c -Lbuild/install/lib -lsluice_cuda -lsluice -lcuda
 *
 * With the runtime API it is the same: pass NULL and a cudaStream_t to sluice_cuda_context_create.
 */
#include <cuda.h>
#include <sluice/cuda.h>
#include <stdio.h>
#include <stdlib.h>

static void require(int result, const char *problem) {
  if (result == 0) return;
  fprintf(stderr, "%s (%d)\n", problem, result);
  exit(EXIT_FAILURE);
}

static void require_ok(sluice_status status) {
  require((int)status, sluice_status_message(status));
}

int main(void) {
  const float gate_up[8] = {-1, 0, 1, 2, 10, 10, 10, 10};
  float result[4];
  CUdevice device = 0;
  CUcontext cuda = NULL;
  CUstream stream = NULL;
  CUdeviceptr memory = 0;
  require(cuInit(0) || cuDeviceGet(&device, 0) || cuDevicePrimaryCtxRetain(&cuda, device) ||
              cuCtxSetCurrent(cuda) || cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) ||
              cuMemAlloc(&memory, sizeof gate_up) ||
              cuMemcpyHtoDAsync(memory, gate_up, sizeof gate_up, stream),
          "cannot set up the GPU");

  sluice_context *context = NULL;
  require_ok(sluice_cuda_context_create(cuda, stream, &context));
  void *data = (void *)memory; /* NOLINT(performance-no-int-to-ptr) */
  /* The result replaces the gate. */
  require_ok(sluice_swiglu(context, sluice_packed_input(data, SLUICE_F32, 1, 4, SLUICE_FIRST),
                           sluice_packed_input(data, SLUICE_F32, 1, 4, SLUICE_SECOND), NULL,
                           sluice_packed_output(data, SLUICE_F32, 1, 4, SLUICE_FIRST)));

  require(cuMemcpyDtoHAsync(result, memory, sizeof result, stream) || cuStreamSynchronize(stream),
          "cannot read the result");
  for (int i = 0; i < 4; ++i) printf("silu(%g) * %g = %g\n", gate_up[i], gate_up[4 + i], result[i]);
  sluice_context_destroy(context);
  cuMemFree(memory);
  return EXIT_SUCCESS;
}
