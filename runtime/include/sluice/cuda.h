/* Sluice on CUDA. Link libsluice_cuda.a before libsluice.a; neither needs a toolkit, and the driver
 * is loaded when the first context is created. A view's `data` is a device pointer. */
#ifndef SLUICE_CUDA_H
#define SLUICE_CUDA_H

#include <sluice/sluice.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct CUctx_st;    /* what a CUcontext points to */
struct CUstream_st; /* what a CUstream or cudaStream_t points to */

/* Loads the kernels into `cuda`, or if that is NULL into this thread's current context, which must
 * outlive the result. Calls then only enqueue on `stream`, from any thread. */
sluice_status sluice_cuda_context_create(struct CUctx_st *cuda, struct CUstream_st *stream,
                                         sluice_context **context);

sluice_status sluice_cuda_context_set_stream(sluice_context *context, struct CUstream_st *stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* SLUICE_CUDA_H */
