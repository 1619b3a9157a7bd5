/* Sluice: SiLU, Swish and SwiGLU kernels. C99; link libsluice.a -lpthread -ldl.
 *
 * Every call is thread-safe, allocates nothing, and writes nothing unless it returns SLUICE_OK. */
#ifndef SLUICE_SLUICE_H
#define SLUICE_SLUICE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum sluice_status {
  SLUICE_OK = 0,
  SLUICE_ERROR_NULL_POINTER = 1,
  SLUICE_ERROR_UNKNOWN_DTYPE = 2,
  SLUICE_ERROR_DTYPE_MISMATCH = 3,
  SLUICE_ERROR_NEGATIVE_SHAPE = 4,
  SLUICE_ERROR_SHAPE_MISMATCH = 5,
  SLUICE_ERROR_NEGATIVE_STRIDE = 6,
  SLUICE_ERROR_NEGATIVE_OFFSET = 7,
  SLUICE_ERROR_EXTENT_OVERFLOW = 8,
  SLUICE_ERROR_OVERLAP = 9,
  SLUICE_ERROR_SELF_OVERLAP = 10,
  SLUICE_ERROR_INVALID_BETA = 11,
  SLUICE_ERROR_INVALID_GATING = 12,
  SLUICE_ERROR_UNKNOWN_TARGET = 13,
  SLUICE_ERROR_UNSUPPORTED_TARGET = 14,
  SLUICE_ERROR_OUT_OF_MEMORY = 15,
  SLUICE_ERROR_NO_CUDA_DRIVER = 16,
  SLUICE_ERROR_NO_OPENCL_DRIVER = 17,
  SLUICE_ERROR_NO_CUDA_CONTEXT = 18,
  SLUICE_ERROR_INVALID_QUEUE = 19,
  SLUICE_ERROR_KERNEL_BUILD = 20,
  SLUICE_ERROR_INVALID_BUFFER = 21,
  SLUICE_ERROR_OUT_OF_BOUNDS = 22,
  SLUICE_ERROR_MISALIGNED = 23,
  SLUICE_ERROR_WRONG_BACKEND = 24,
  SLUICE_ERROR_DRIVER = 25
} sluice_status;

/* A sentence that explains the status. Never NULL. */
const char *sluice_status_message(sluice_status status);

/* ---- Views ---- */

typedef enum sluice_dtype { SLUICE_F32 = 1, SLUICE_F16 = 2, SLUICE_BF16 = 3 } sluice_dtype;

/* Element (r, c) is data[offset + r * row_stride + c * col_stride]. Strides and the offset count
 * elements and are not negative; a stride of 0 broadcasts an input. An output may be exactly one of
 * the inputs, or interleave with them at equal strides; it may not overlap them in any other way.
 */
typedef struct sluice_input {
  const void *data;
  sluice_dtype dtype;
  int64_t rows, cols, row_stride, col_stride, offset;
} sluice_input;

typedef struct sluice_output {
  void *data;
  sluice_dtype dtype;
  int64_t rows, cols, row_stride, col_stride, offset;
} sluice_output;

typedef enum sluice_half { SLUICE_FIRST = 0, SLUICE_SECOND = 1 } sluice_half;

/* Defines three constructors of sluice_input, and the same three of sluice_output:
 *
 *   sluice_dense_input(data, dtype, rows, cols)              row-major, without gaps
 *   sluice_packed_input(data, dtype, rows, cols, half)       half of rows [first... | second...]
 *   sluice_interleaved_input(data, dtype, rows, cols, half)  half of rows [first, second, first...]
 *
 * `cols` is the width of one half. If twice that overflows, it turns negative and is refused. */
/* clang-format off */
#define SLUICE_DEFINE_VIEWS(kind, pointer)                                                     \
  static inline sluice_##kind sluice_dense_##kind(                                             \
      pointer data, sluice_dtype dtype, int64_t rows, int64_t cols) {                          \
    const sluice_##kind view = {data, dtype, rows, cols, cols, 1, 0};                          \
    return view;                                                                               \
  }                                                                                            \
  static inline sluice_##kind sluice_packed_##kind(                                            \
      pointer data, sluice_dtype dtype, int64_t rows, int64_t cols, sluice_half half) {        \
    const sluice_##kind view = {data, dtype, rows, cols, (int64_t)(2 * (uint64_t)cols), 1,     \
                                half == SLUICE_FIRST ? 0 : cols};                              \
    return view;                                                                               \
  }                                                                                            \
  static inline sluice_##kind sluice_interleaved_##kind(                                       \
      pointer data, sluice_dtype dtype, int64_t rows, int64_t cols, sluice_half half) {        \
    const sluice_##kind view = {data, dtype, rows, cols, (int64_t)(2 * (uint64_t)cols), 2,     \
                                half == SLUICE_FIRST ? 0 : 1};                                 \
    return view;                                                                               \
  }
/* clang-format on */
SLUICE_DEFINE_VIEWS(input, const void *)
SLUICE_DEFINE_VIEWS(output, void *)
#undef SLUICE_DEFINE_VIEWS

/* The same elements, for reading. */
static inline sluice_input sluice_as_input(sluice_output view) {
  const sluice_input input = {view.data,       view.dtype,      view.rows,  view.cols,
                              view.row_stride, view.col_stride, view.offset};
  return input;
}

/* ---- Contexts ---- */

/* Where and how calls run. NULL means the calling thread and the default CPU target: the one that
 * the environment variable SLUICE_TARGET names at the first call, or else the best one. Threads may
 * share a context, but not while one of them changes it. cuda.h and opencl.h make GPU contexts. */
typedef struct sluice_context sluice_context;

sluice_status sluice_context_create(sluice_context **context);
void sluice_context_destroy(sluice_context *context);

/* Forces a CPU target, such as "avx2". NULL restores the default. */
sluice_status sluice_context_set_target(sluice_context *context, const char *name);

/* Outputs of at least this many bytes bypass the cache. SIZE_MAX means never. */
sluice_status sluice_context_set_streaming_threshold(sluice_context *context, size_t bytes);

/* The name of the target that calls with this context run on. `context` may be NULL. */
sluice_status sluice_context_target(const sluice_context *context, const char **name);

/* The CUresult or cl_int behind the context's latest SLUICE_ERROR_DRIVER; 0 if there was none. */
int sluice_context_driver_error(const sluice_context *context);

/* The CPU targets in this library, best first; NULL past the last. This CPU may lack some. */
const char *sluice_target_name(size_t index);

/* ---- Gating ---- */

/* With g = min(gate, gate_max):
 *   y = g * sigmoid(beta * g) * (clamp(up, -up_limit, up_limit) + up_offset)
 * beta and up_offset are finite, gate_max is not NaN, and up_limit is positive. */
typedef struct sluice_gating {
  float beta, gate_max, up_limit, up_offset;
} sluice_gating;

sluice_gating sluice_gating_default(void);  /* silu(gate) * up */
sluice_gating sluice_gating_gpt_oss(void);  /* beta 1.702, both limits 7, up_offset 1 */
sluice_gating sluice_gating_deepseek(void); /* both limits 10 */

/* ---- Operations: all views of a call have one shape and one dtype ---- */

/* y = x * sigmoid(x) */
sluice_status sluice_silu(const sluice_context *context, sluice_input x, sluice_output y);

/* y = x * sigmoid(beta * x), for any finite beta */
sluice_status sluice_swish(const sluice_context *context, sluice_input x, float beta,
                           sluice_output y);

/* y = silu(gate) * up, or the general form above where `gating` is not NULL */
sluice_status sluice_swiglu(const sluice_context *context, sluice_input gate, sluice_input up,
                            const sluice_gating *gating, sluice_output y);

#ifdef __cplusplus
}
#endif

#endif /* SLUICE_SLUICE_H */
