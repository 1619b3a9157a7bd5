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
#pragma GCC visibility push(default)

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
  SLUICE_ERROR_DRIVER = 25,
  SLUICE_ERROR_BETA_TENSOR = 26,
  SLUICE_ERROR_WORKSPACE = 27,
  SLUICE_ERROR_THREAD_COUNT = 28,
  SLUICE_ERROR_UNSUPPORTED_DTYPE = 29,
  SLUICE_ERROR_INVALID_SCALE = 30,
  SLUICE_ERROR_INVALID_ZERO_POINT = 31,
  SLUICE_ERROR_INVALID_GROUP = 32,
  SLUICE_ERROR_SCALES_TENSOR = 33,
  SLUICE_ERROR_GROUP_TOO_WIDE = 34,
  SLUICE_ERROR_DRIVER_MISMATCH = 35,
  SLUICE_ERROR_NO_COMPILER = 36,
  SLUICE_ERROR_WEIGHTS_TENSOR = 37,
  SLUICE_ERROR_COUNTS_TENSOR = 38,
  SLUICE_ERROR_INVALID_COUNT = 39,
  SLUICE_ERROR_SCALE_LAYOUT = 40,
  SLUICE_ERROR_UNUSED_OPTION = 41,
  SLUICE_ERROR_TOO_MANY_OPS = 42
} sluice_status;

/* A sentence that explains the status. Never NULL. */
const char *sluice_status_message(sluice_status status);

/* ---- Views ---- */

typedef enum sluice_dtype {
  SLUICE_NO_DTYPE = 0, /* that of an optional view that is absent */
  SLUICE_F32 = 1,
  SLUICE_F16 = 2,
  SLUICE_BF16 = 3,
  /* These are for the quantised operations alone. */
  SLUICE_I8 = 4,
  SLUICE_U8 = 5,
  SLUICE_FP8_E4M3 = 6,   /* the finite-only OCP form */
  SLUICE_FP4_E2M1X2 = 7, /* a byte with two codes, of which the even column's is the low half */
  SLUICE_E8M0 = 8,       /* a scale of 2^(byte - 127); 255 is NaN */
  SLUICE_I32 = 9         /* for counts of rows alone */
} sluice_dtype;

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

/* Forces a CPU target ("avx2") or one of its tunings ("avx2-zen3"). NULL restores the default. */
sluice_status sluice_context_set_target(sluice_context *context, const char *name);

/* Outputs of at least this many bytes may bypass the cache. SIZE_MAX means never. The default is
 * the tuned one, or else 32 MiB. */
sluice_status sluice_context_set_streaming_threshold(sluice_context *context, size_t bytes);

typedef enum sluice_precision {
  SLUICE_PRECISION_DEFAULT = 0,
  SLUICE_PRECISION_FAST = 1
} sluice_precision;

/* FAST allows the f32 forward ops a relative error of 2e-4, plus 2^-149, with the same special
 * values. Other types and gradients are unaffected, as are GPUs, where memory sets the speed. */
sluice_status sluice_context_set_precision(sluice_context *context, sluice_precision precision);

/* Threads. Results have the same bits at any count, and small calls stay on the calling thread. */
enum { SLUICE_MAX_THREADS = 4096 };
typedef void sluice_task(void *argument, int64_t index);

/* Must call task(argument, i) once for each i in [0, count), on any threads, and then return. */
typedef void sluice_parallel_for(void *pool, int64_t count, sluice_task *task, void *argument);

/* Shares large calls among `threads` threads of the caller's own pool. */
sluice_status sluice_context_set_parallel_for(sluice_context *context, int threads,
                                              sluice_parallel_for *parallel_for, void *pool);

/* The same on OpenMP's pool: a program that calls this links with -fopenmp. That pool does not
 * survive a fork, so in a child calls run on the calling thread, provided that Sluice was loaded
 * before the fork. A child that loads it later must not call this if its parent used OpenMP. */
sluice_status sluice_context_set_threads(sluice_context *context, int threads);

/* The name of the target that calls with this context run on. `context` may be NULL. */
sluice_status sluice_context_target(const sluice_context *context, const char **name);

/* The name of the CPU target's tuning that they use, which affects speed alone. */
sluice_status sluice_context_tuning(const sluice_context *context, const char **name);

/* A GPU's driver compiles each operation at its first call. This compiles them all now, so that no
 * later call waits for that, makes the driver allocate, or fails to build. A CPU needs nothing. */
sluice_status sluice_context_prepare(const sluice_context *context);

/* The CUresult or cl_int behind the context's latest failure in the driver; 0 if there was none. */
int sluice_context_driver_error(const sluice_context *context);

/* What a GPU's driver or its loader said when it last failed on this thread, even in creating a
 * context: the call, its result and the start of any build log. It is empty if none has, and lasts
 * until the thread's next such failure. Unless `code` is NULL, it gets the CUresult or cl_int. */
const char *sluice_driver_failure(int *code);

/* The CPU targets in this library, best first; NULL past the last. This CPU may lack some. */
const char *sluice_target_name(size_t index);

/* The tunings of all those targets; NULL past the last. */
const char *sluice_tuning_name(size_t index);

/* ---- Gating ---- */

/* With g = min(gate, gate_max):
 *   y = g * sigmoid(beta * g) * (clamp(up, -up_limit, up_limit) + up_offset)
 * beta and up_offset are finite, gate_max is not NaN, and up_limit is positive. */
typedef struct sluice_gating {
  float beta, gate_max, up_limit, up_offset;
} sluice_gating;

sluice_gating sluice_gating_default(void);     /* silu(gate) * up, as in Llama and DeepSeek V3 */
sluice_gating sluice_gating_gpt_oss(void);     /* beta 1.702, both limits 7, up_offset 1 */
sluice_gating sluice_gating_deepseek_v4(void); /* both limits 10; V3 and R1 have none */

/* min(silu(gate), limit) * clamp(up, -limit, limit), as in Step 3.5: gate_max is where SiLU reaches
 * the limit. Unless that is positive, calls refuse the gating. */
sluice_gating sluice_gating_step(float limit);

/* ---- Operations: all views of a call have one shape and one dtype ---- */

/* y = x * sigmoid(x) */
sluice_status sluice_silu(const sluice_context *context, sluice_input x, sluice_output y);

/* y = x * sigmoid(beta * x), for any finite beta */
sluice_status sluice_swish(const sluice_context *context, sluice_input x, float beta,
                           sluice_output y);

/* y = silu(gate) * up, or the general form above where `gating` is not NULL */
sluice_status sluice_swiglu(const sluice_context *context, sluice_input gate, sluice_input up,
                            const sluice_gating *gating, sluice_output y);

/* ---- Gradients, from the saved inputs and dy. Any gradient may be written over any input ---- */

sluice_status sluice_silu_backward(const sluice_context *context, sluice_input x, sluice_input dy,
                                   sluice_output dx);

sluice_status sluice_swish_backward(const sluice_context *context, sluice_input x, float beta,
                                    sluice_input dy, sluice_output dx);

/* A gradient is 0 beyond a clamp's limit, and passes at the limit itself. */
sluice_status sluice_swiglu_backward(const sluice_context *context, sluice_input gate,
                                     sluice_input up, const sluice_gating *gating, sluice_input dy,
                                     sluice_output dgate, sluice_output dup);

/* The same, and also y, with sluice_swiglu's bits, so that a caller need not save it. */
sluice_status sluice_swiglu_backward_with_result(const sluice_context *context, sluice_input gate,
                                                 sluice_input up, const sluice_gating *gating,
                                                 sluice_input dy, sluice_output dgate,
                                                 sluice_output dup, sluice_output y);

/* result = dy times the second derivative of Swish at x. Beta 1 gives that of SiLU. */
sluice_status sluice_swish_second_derivative(const sluice_context *context, sluice_input x,
                                             float beta, sluice_input dy, sluice_output result);

/* ---- Swish with a learnable beta ----
 *
 * `beta` is an f32 tensor in the same memory as x, whatever x's dtype. Its shape says how it
 * applies:
 *
 *   - 1 x 1     to every element
 *   - 1 x cols  one to each column (channels last)
 *   - C x 1     beta[r % C] to row r (NCHW as N * C rows of H * W); C must divide the rows
 */

sluice_status sluice_learnable_swish(const sluice_context *context, sluice_input x,
                                     sluice_input beta, sluice_output y);

/* The number of floats of workspace that the backward call needs for these shapes: 0 on a CPU. */
sluice_status sluice_learnable_swish_workspace(const sluice_context *context, sluice_input x,
                                               sluice_input beta, int64_t *floats);

/* Also sets `dbeta`, which has beta's shape, to the sum of dy * x^2 * s * (1 - s) over each beta's
 * elements, with the same bits on every run. `workspace` is device memory, or NULL on a CPU. */
sluice_status sluice_learnable_swish_backward(const sluice_context *context, sluice_input x,
                                              sluice_input beta, sluice_input dy, sluice_output dx,
                                              sluice_output dbeta, void *workspace,
                                              int64_t workspace_floats);

/* ---- SiLU and Swish on 8-bit integers ---- */

/* A code stands for (code - zero_point) * scale. */
typedef struct sluice_quantization {
  float scale;
  int32_t zero_point;
} sluice_quantization;

/* The result for each of the 256 bytes. Prepare it once; it serves every context. */
typedef struct sluice_table {
  sluice_dtype dtype;
  uint8_t results[256];
} sluice_table;

/* Each result is the exact function, rounded half to even and saturated. `dtype` is SLUICE_I8 or
 * SLUICE_U8, the scales are positive and finite, and the zero points are codes of that type. */
sluice_status sluice_silu_table(sluice_dtype dtype, sluice_quantization x, sluice_quantization y,
                                sluice_table *table);
sluice_status sluice_swish_table(sluice_dtype dtype, sluice_quantization x, float beta,
                                 sluice_quantization y, sluice_table *table);

/* x and y have the table's dtype. The table is host memory, and is read before the call returns. */
sluice_status sluice_lookup(const sluice_context *context, sluice_input x,
                            const sluice_table *table, sluice_output y);

/* ---- SwiGLU with a quantised result ----
 *
 * q = y / scale, rounded to nearest even and saturated, where y is SwiGLU in f32 and q is
 * SLUICE_FP8_E4M3 or SLUICE_I8. A NaN gives the FP8 NaN, or the int8 0. From 16-bit inputs, y is
 * within a relative 1e-4, and an FP8 tie may round either way. */

/* With one positive, finite scale. */
sluice_status sluice_swiglu_quantize_static(const sluice_context *context, sluice_input gate,
                                            sluice_input up, const sluice_gating *gating,
                                            float scale, sluice_output q);

/* The same, with the scale as a 1 x 1 f32 tensor in the same memory as `gate`. A GPU reads it when
 * the kernel runs, so a captured graph follows it. There, one that is not valid acts as a NaN. */
sluice_status sluice_swiglu_quantize_indirect(const sluice_context *context, sluice_input gate,
                                              sluice_input up, const sluice_gating *gating,
                                              sluice_input scale, sluice_output q);

enum { SLUICE_WHOLE_ROW = 0 };

typedef struct sluice_scaling {
  int32_t group;        /* columns that share a scale: 32, 64, 128 or SLUICE_WHOLE_ROW */
  int32_t power_of_two; /* if not 0, each scale is rounded up to one */
} sluice_scaling;

/* With scale = max(amax, 1e-10) / qmax for each group, where qmax is 448 or 127. `scales` is f32,
 * with a column for each group of a row; the last group may be short. A NaN or infinity in a group
 * becomes its scale. */
sluice_status sluice_swiglu_quantize_dynamic(const sluice_context *context, sluice_input gate,
                                             sluice_input up, const sluice_gating *gating,
                                             sluice_scaling scaling, sluice_output q,
                                             sluice_output scales);

/* ---- SwiGLU for mixtures of experts, with a result of any type ---- */

/* Where scale (r, c) lies, for an expert with R rows of C scales. In the last two, each expert's
 * scales follow those of the one before, and the padding is set to zero bytes. */
typedef enum sluice_scale_layout {
  /* Wherever the strides of `scales` put it. */
  SLUICE_SCALES_ROW_MAJOR = 0,
  /* Columns of 4-byte words, with R padded to a multiple of 4. An f32 is at c * R + r. For bytes,
   * C is padded to a multiple of 4 too, and one is at (c / 4 * R + r) * 4 + c % 4. */
  SLUICE_SCALES_COLUMN_MAJOR = 1,
  /* Tiles of 128 x 4, with R and C padded to whole tiles:
   * (r / 128 * (C / 4) + c / 4) * 512 + r % 32 * 16 + r % 128 / 32 * 4 + c % 4 */
  SLUICE_SCALES_TILED = 2
} sluice_scale_layout;

/* Start from all zeros, which is plain SwiGLU. A view that is left so is absent. The others are in
 * the same memory as `gate`, and a GPU reads them when the kernel runs. */
typedef struct sluice_swiglu_options {
  const sluice_gating *gating;

  /* f32, rows x 1. Each row of y is multiplied by its weight, before it is rounded or quantised. */
  sluice_input weights;

  /* int32, E x 1, where E divides the rows. Expert e has T = rows / E of them from row e * T, of
   * which the first counts[e] are live. The others are neither read nor written, in any view. A
   * count outside [0, T] is refused on a CPU, and clamped on a GPU. */
  sluice_input counts;

  /* For FP8 or int8 without `scales`, the scale. For NVFP4, the global scale. Give one of the two.
   * The tensor is f32, and 1 x 1 or E x 1. */
  float scale;
  sluice_input scale_tensor;

  /* Scales to compute. Row-major ones have a row for each of y's, and a column for each group.
   * Otherwise they are one dense row, of the length that sluice_scales_length() gives. */
  sluice_output scales;
  sluice_scaling scaling;
  sluice_scale_layout scale_layout;
} sluice_swiglu_options;

/* The dtypes of y and of the scales say what to compute:
 *
 *   y              scales   group
 *   that of gate                                 as sluice_swiglu
 *   f16, bf16                                    the same, from f32 inputs
 *   FP8, int8                                    as sluice_swiglu_quantize_static
 *   FP8, int8      f32      32, 64, 128, a row   as sluice_swiglu_quantize_dynamic
 *   FP8            E8M0     32, 64, 128          MXFP8, at 32
 *   FP4            E8M0     32, 64, 128          MXFP4, at 32
 *   FP4            FP8      16                   NVFP4
 *
 * An FP4 y has (cols + 1) / 2 columns. `options` may be NULL. */
sluice_status sluice_fused_swiglu(const sluice_context *context, sluice_input gate, sluice_input up,
                                  const sluice_swiglu_options *options, sluice_output y);

/* Its gradients, for a y of gate's dtype. `dweights` is like the weights, and NULL without them.
 * The order in which it is summed depends on the number of columns alone. */
sluice_status sluice_fused_swiglu_backward(const sluice_context *context, sluice_input gate,
                                           sluice_input up, const sluice_swiglu_options *options,
                                           sluice_input dy, sluice_output dgate, sluice_output dup,
                                           const sluice_output *dweights);

/* The elements that one expert's `rows` x `groups` scales take in a layout, with their padding. */
sluice_status sluice_scales_length(sluice_scale_layout layout, sluice_dtype dtype, int64_t rows,
                                   int64_t groups, int64_t *length);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* SLUICE_SLUICE_H */
