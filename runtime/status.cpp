#include <sluice/sluice.h>

const char *sluice_status_message(sluice_status status) {
  switch (status) {
    case SLUICE_OK: return "success";
    case SLUICE_ERROR_NULL_POINTER:
      return "a required pointer is null; only an empty view may have null data";
    case SLUICE_ERROR_UNKNOWN_DTYPE:
      return "a view's dtype is not one of the sluice_dtype constants";
    case SLUICE_ERROR_DTYPE_MISMATCH: return "the views have different dtypes";
    case SLUICE_ERROR_NEGATIVE_SHAPE: return "a view has a negative number of rows or columns";
    case SLUICE_ERROR_SHAPE_MISMATCH:
      return "the views have different shapes; to broadcast an input, give it a stride of 0";
    case SLUICE_ERROR_NEGATIVE_STRIDE: return "a view has a negative stride";
    case SLUICE_ERROR_NEGATIVE_OFFSET: return "a view has a negative offset";
    case SLUICE_ERROR_EXTENT_OVERFLOW:
      return "a view's shape, strides and offset reach past the end of the address space";
    case SLUICE_ERROR_OVERLAP:
      return "an output overlaps another view; it may only be exactly an input, or interleave with "
             "another view at equal strides";
    case SLUICE_ERROR_SELF_OVERLAP:
      return "an output's strides put two of its elements at the same address";
    case SLUICE_ERROR_INVALID_BETA: return "beta is infinite or NaN";
    case SLUICE_ERROR_INVALID_GATING:
      return "the gating needs a positive up_limit, a finite up_offset and a gate_max that is not "
             "NaN; start from sluice_gating_default()";
    case SLUICE_ERROR_UNKNOWN_TARGET:
      return "this library has no CPU target of the name given in SLUICE_TARGET or to "
             "sluice_context_set_target(); sluice_target_name() lists them";
    case SLUICE_ERROR_UNSUPPORTED_TARGET:
      return "this CPU or operating system lacks instructions that the target needs";
    case SLUICE_ERROR_OUT_OF_MEMORY:
      return "there is not enough memory to create the context or load its kernels";
    case SLUICE_ERROR_NO_CUDA_DRIVER:
      return "the NVIDIA driver (libcuda.so.1) is not installed, or it finds no GPU; "
             "sluice_driver_failure() says which";
    case SLUICE_ERROR_NO_OPENCL_DRIVER:
      return "OpenCL 1.2 or later (libOpenCL.so.1 or libOpenCL.so) is not installed";
    case SLUICE_ERROR_NO_CUDA_CONTEXT:
      return "the CUDA context is not valid, or none was given and this thread has none; "
             "cudaSetDevice() makes one current";
    case SLUICE_ERROR_INVALID_QUEUE:
      return "the OpenCL queue is not valid, belongs to another context or runs out of order";
    case SLUICE_ERROR_KERNEL_BUILD:
      return "the driver could not compile the kernels; sluice_driver_failure() gives its log";
    case SLUICE_ERROR_INVALID_BUFFER:
      return "a view's data is not a buffer of this OpenCL context, or its flags forbid the access";
    case SLUICE_ERROR_OUT_OF_BOUNDS: return "a view reaches past the end of its buffer";
    case SLUICE_ERROR_MISALIGNED: return "a device pointer is not a multiple of the element size";
    case SLUICE_ERROR_WRONG_BACKEND: return "the setting belongs to another kind of context";
    case SLUICE_ERROR_DRIVER:
      return "a call to the driver failed; sluice_driver_failure() gives the call and its code";
    case SLUICE_ERROR_BETA_TENSOR:
      return "a tensor of betas must be f32, and 1 x 1, 1 x cols, or C x 1 with C dividing the "
             "rows";
    case SLUICE_ERROR_WORKSPACE:
      return "the workspace is missing or smaller than sluice_learnable_swish_workspace() asks";
    case SLUICE_ERROR_THREAD_COUNT: return "the number of threads must be from 1 to 4096";
    case SLUICE_ERROR_UNSUPPORTED_DTYPE:
      return "the operation does not take this dtype: arithmetic takes f32, f16 or bf16, tables "
             "take int8 or uint8, and a quantised result is FP8, int8 or, with scales, FP4";
    case SLUICE_ERROR_INVALID_SCALE: return "a scale is zero, negative, infinite or NaN";
    case SLUICE_ERROR_INVALID_ZERO_POINT: return "a zero point is outside the range of its type";
    case SLUICE_ERROR_INVALID_GROUP:
      return "a group must be 32, 64 or 128 columns, or for f32 scales SLUICE_WHOLE_ROW; that of "
             "NVFP4 must be 16";
    case SLUICE_ERROR_SCALES_TENSOR:
      return "the scales must be f32 or E8M0 for FP8, f32 for int8, and E8M0 or FP8 for FP4, with "
             "the input's rows and a column for each group, or as their layout asks; a given scale "
             "must be f32, and 1 x 1 or one row for each expert";
    case SLUICE_ERROR_GROUP_TOO_WIDE:
      return "on a GPU, the elements that share a scale must span fewer than 2^29";
    case SLUICE_ERROR_DRIVER_MISMATCH:
      return "the NVIDIA driver's library does not match its kernel module or this GPU, as after "
             "an update without a reboot";
    case SLUICE_ERROR_NO_COMPILER:
      return "the driver's compiler is missing or disabled; CUDA needs "
             "libnvidia-ptxjitcompiler.so.1, and no CUDA_DISABLE_PTX_JIT";
    case SLUICE_ERROR_WEIGHTS_TENSOR:
      return "the weights, and their gradient, must be f32 with one column and the input's rows";
    case SLUICE_ERROR_COUNTS_TENSOR:
      return "the counts must be int32, with one column and a row for each expert; the experts "
             "must "
             "divide the input's rows";
    case SLUICE_ERROR_INVALID_COUNT:
      return "a count is negative, or more than the rows that each expert has";
    case SLUICE_ERROR_SCALE_LAYOUT:
      return "the scale layout is not one of the sluice_scale_layout constants";
    case SLUICE_ERROR_UNUSED_OPTION:
      return "an option does not apply to this result: a given scale needs FP8 or int8 without "
             "scales, or NVFP4, and is a number or a tensor but not both; scaling and a layout "
             "need "
             "scales; power_of_two does not apply to NVFP4; and dweights needs weights";
    case SLUICE_ERROR_TOO_MANY_OPS: return "a GPU context runs at most 64 different custom ops";
  }
  return "not a Sluice status";
}
