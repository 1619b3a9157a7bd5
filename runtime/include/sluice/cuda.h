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

/* Uses `cuda`, or if that is NULL this thread's current context, which must outlive the result.
 * Calls enqueue on `stream`, from any thread. An operation's first call also compiles it, which it
 * may do while a graph is being captured; see sluice_context_prepare().
 *
 * A NULL stream is the legacy default stream, however your program was compiled. For each calling
 * thread's own default stream, pass cudaStreamPerThread. */
sluice_status sluice_cuda_context_create(struct CUctx_st *cuda, struct CUstream_st *stream,
                                         sluice_context **context);

sluice_status sluice_cuda_context_set_stream(sluice_context *context, struct CUstream_st *stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* SLUICE_CUDA_H */
