/* Sluice on OpenCL 1.2 or later. Link libsluice_opencl.a before libsluice.a; the driver is loaded
 * when the first context is created. A view's `data` is a cl_mem, and `offset` locates it there. */
#ifndef SLUICE_OPENCL_H
#define SLUICE_OPENCL_H

#include <sluice/sluice.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct _cl_context;       /* NOLINT(bugprone-reserved-identifier): what a cl_context points to */
struct _cl_command_queue; /* NOLINT(bugprone-reserved-identifier): likewise */

/* Calls enqueue on `queue`, an in-order queue of `opencl`, from any thread. An operation's first
 * call also builds it; see sluice_context_prepare(). The programs and the queue are held until
 * sluice_context_destroy(). */
sluice_status sluice_opencl_context_create(struct _cl_context *opencl,
                                           struct _cl_command_queue *queue,
                                           sluice_context **context);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* SLUICE_OPENCL_H */
