/* SwiGLU on an OpenCL buffer, in the caller's queue.
 *
 *   cc -Ibuild/install/include examples/opencl.c -Lbuild/install/lib -lsluice_opencl -lsluice
 * -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <sluice/opencl.h>
#include <stdio.h>

int main(void) {
  float gate_up[8] = {-1, 0, 1, 2, 10, 10, 10, 10};
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
    fprintf(stderr, "there is no OpenCL device\n");
    return 1;
  }
  cl_context opencl = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(opencl, device, 0, NULL);
  cl_mem buffer = clCreateBuffer(opencl, CL_MEM_COPY_HOST_PTR, sizeof gate_up, gate_up, NULL);

  sluice_context *context = NULL;
  sluice_status status = sluice_opencl_context_create(opencl, queue, &context);
  if (status == SLUICE_OK) {
    /* A cl_mem cannot be advanced, so views reach into it by offset. The result replaces `up`. */
    status = sluice_swiglu(context, sluice_packed_input(buffer, SLUICE_F32, 1, 4, SLUICE_FIRST),
                           sluice_packed_input(buffer, SLUICE_F32, 1, 4, SLUICE_SECOND), NULL,
                           sluice_packed_output(buffer, SLUICE_F32, 1, 4, SLUICE_SECOND));
  }
  if (status == SLUICE_OK) {
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof gate_up, gate_up, 0, NULL, NULL);
    for (int i = 0; i < 4; ++i) printf("silu(%g) * 10 = %g\n", gate_up[i], gate_up[4 + i]);
  } else {
    fprintf(stderr, "%s\n", sluice_status_message(status));
  }

  sluice_context_destroy(context);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(opencl);
  return status == SLUICE_OK ? 0 : 1;
}
