# Runs the generators of the ops in generators/ops.def.
set(op_table "${PROJECT_SOURCE_DIR}/generators/ops.def")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${op_table}")

function(sluice_list_ops back_ends result)
  file(STRINGS "${op_table}" entries REGEX "^SLUICE_OP\\([^,]+,[^,]+, *(${back_ends}),")
  list(TRANSFORM entries REPLACE "^SLUICE_OP\\(([^,]+),.*" "\\1")
  set(${result} ${entries} PARENT_SCOPE)
endfunction()
sluice_list_ops("everywhere|cpu" SLUICE_CPU_OPS)
sluice_list_ops("everywhere|gpu" SLUICE_DEVICE_OPS)
sluice_list_ops("[a-z]+" SLUICE_OPS)

set(SLUICE_PLATFORM "${Halide_CMAKE_TARGET}" CACHE STRING "Halide's arch-bits-os for the library")
if(SLUICE_PLATFORM MATCHES "^x86-64-")
  set(default_targets avx512 avx2 baseline cuda opencl)
elseif(SLUICE_PLATFORM STREQUAL "arm-64-linux")
  set(default_targets neon cuda opencl)
elseif(SLUICE_PLATFORM STREQUAL "arm-64-android")
  set(default_targets neon opencl)
elseif(SLUICE_PLATFORM MATCHES "^arm-64-")
  set(default_targets neon)
else()
  set(default_targets "${SLUICE_PLATFORM}")
endif()
set(SLUICE_TARGETS "${default_targets}" CACHE STRING
    "What to build: names from schedules/targets, or Halide target strings")
string(REPLACE "," ";" SLUICE_TARGETS "${SLUICE_TARGETS}")
list(REMOVE_DUPLICATES SLUICE_TARGETS)
set(SLUICE_CUDA_ARCH sm_80 CACHE STRING "The oldest NVIDIA architecture that the PTX runs on")

set(SLUICE_CPU_TARGETS ${SLUICE_TARGETS})
list(FILTER SLUICE_CPU_TARGETS EXCLUDE REGEX "^(cuda|opencl)$")
set(SLUICE_DEVICES ${SLUICE_TARGETS})
list(FILTER SLUICE_DEVICES INCLUDE REGEX "^(cuda|opencl)$")
if(NOT SLUICE_CPU_TARGETS)
  message(FATAL_ERROR "SLUICE_TARGETS needs a CPU target; the default is ${default_targets}")
endif()

set(SLUICE_TUNING "${PROJECT_SOURCE_DIR}/schedules/tuned" CACHE PATH
    "The folder of tuning files, named TARGET-CPU.json or TARGET.json; empty for an untuned build")
if(SLUICE_TUNING AND NOT IS_DIRECTORY "${SLUICE_TUNING}")
  message(FATAL_ERROR "SLUICE_TUNING is not a folder: ${SLUICE_TUNING}")
endif()

set(SLUICE_KERNEL_DIR "${PROJECT_BINARY_DIR}/kernels")
set(SLUICE_GENERATE sluice_generate)
sluice_write_compiler_settings()

# Sets `result` to the generated sources of one archive: the `tables`, and the kernels of the `ops`
# on the `targets`. The tables come last, since they describe the winners that could be built.
function(sluice_generate_archive targets ops tables result)
  sluice_generate_ops("${ops}" "${targets}" kernels)
  list(JOIN targets "," targets)
  add_custom_command(
    OUTPUT ${tables}
    COMMAND sluice_generate tables ${SLUICE_PLATFORM} ${targets} "${SLUICE_KERNEL_DIR}"
    DEPENDS sluice_generate ${kernels}
    COMMENT "Generating the kernel tables for ${targets}" VERBATIM)
  set(${result} ${tables} ${kernels} PARENT_SCOPE)
endfunction()

# Sets cpu_kernel_files, and the like for each device, to the sources that its archive needs.
macro(sluice_generate_kernels)
  list(TRANSFORM SLUICE_OPS REPLACE ".+" "${SLUICE_KERNEL_DIR}/\\0_table.cpp" OUTPUT_VARIABLE tables)
  list(APPEND tables "${SLUICE_KERNEL_DIR}/targets.cpp")
  sluice_generate_archive("${SLUICE_CPU_TARGETS}" "${SLUICE_CPU_OPS}" "${tables}" cpu_kernel_files)
  foreach(device IN LISTS SLUICE_DEVICES)
    sluice_generate_archive(${device} "${SLUICE_DEVICE_OPS}" "${SLUICE_KERNEL_DIR}/${device}_table.cpp"
                            ${device}_kernel_files)
  endforeach()
  add_custom_target(kernels DEPENDS ${cpu_kernel_files})
endmacro()
