# Runs the generators. Each op is a generator's registered name.
set(everywhere
  silu swish learnable_swish swiglu general_swiglu silu_backward swish_backward
  learnable_swish_backward swiglu_backward general_swiglu_backward
  lookup swiglu_static_fp8 swiglu_static_int8)
set(SLUICE_CPU_OPS ${everywhere} swiglu_to_f32 dynamic_fp8 dynamic_int8)
set(SLUICE_DEVICE_OPS ${everywhere} sum swiglu_dynamic_fp8 swiglu_dynamic_int8)
set(SLUICE_OPS ${SLUICE_CPU_OPS} ${SLUICE_DEVICE_OPS})
list(REMOVE_DUPLICATES SLUICE_OPS)

set(SLUICE_PLATFORM "${Halide_CMAKE_TARGET}" CACHE STRING "Halide's arch-bits-os for the library")
if(SLUICE_PLATFORM MATCHES "^x86-64-")
  set(default_targets avx512 avx2 baseline cuda opencl)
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
    "The folder of tuning files, each named TARGET.json; empty for an untuned build")
if(SLUICE_TUNING AND NOT IS_DIRECTORY "${SLUICE_TUNING}")
  message(FATAL_ERROR "SLUICE_TUNING is not a folder: ${SLUICE_TUNING}")
endif()

set(SLUICE_KERNEL_DIR "${PROJECT_BINARY_DIR}/kernels")
file(MAKE_DIRECTORY "${SLUICE_KERNEL_DIR}")

# Sets `result` to the file that the runtime links or includes. The assembly, PTX or OpenCL C stays
# beside it.
function(sluice_generate_op op target result)
  set(stem "${SLUICE_KERNEL_DIR}/${op}_${target}")
  set(finish ${SLUICE_PYTHON} "${PROJECT_SOURCE_DIR}/schedules/finish.py" "${stem}")
  set(embed "-DTO=${stem}.inc" -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
  set(output "${stem}.inc")
  if(target STREQUAL "cuda")
    set(steps COMMAND ${finish} --ptx ${SLUICE_CUDA_ARCH}
              COMMAND "${CMAKE_COMMAND}" "-DFROM=${stem}.ptx" ${embed})
  elseif(target STREQUAL "opencl")
    set(steps COMMAND "${CMAKE_COMMAND}" "-DFROM=${stem}.cl" ${embed})
  else()
    set(steps COMMAND ${finish})
    set(output "${stem}.o")
  endif()
  add_custom_command(
    OUTPUT "${output}"
    COMMAND sluice_generate kernels ${SLUICE_PLATFORM} ${op} ${target} "${stem}"
    ${steps}
    DEPENDS sluice_generate "${PROJECT_SOURCE_DIR}/schedules/finish.py" "${SLUICE_KERNEL_DIR}/${target}.winners"
    COMMENT "Generating ${op} for ${target}" VERBATIM)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

# Checks the target's tuning file, if it has one, and restates its winners for the generator.
function(sluice_read_tuning target)
  set(file "")
  if(SLUICE_TUNING)
    file(GLOB file CONFIGURE_DEPENDS "${SLUICE_TUNING}/${target}.json")
  endif()
  set(script "${PROJECT_SOURCE_DIR}/schedules/tuning.py")
  set(output "${SLUICE_KERNEL_DIR}/${target}.winners")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND ${SLUICE_PYTHON} "${script}" "$<TARGET_FILE:sluice_generate>" "${output}" ${file}
    DEPENDS sluice_generate "${script}" ${file}
    COMMENT "Reading the tuning for ${target}" VERBATIM)
endfunction()

# Sets cpu_kernel_files, and the like for each device, to the sources that its archive needs, and
# SLUICE_TABLES to the generated tables among them.
macro(sluice_generate_kernels)
  list(TRANSFORM SLUICE_OPS REPLACE ".+" "${SLUICE_KERNEL_DIR}/\\0_table.cpp" OUTPUT_VARIABLE tables)
  list(APPEND tables "${SLUICE_KERNEL_DIR}/targets.cpp")
  set(cpu_kernel_files ${tables})
  foreach(device IN LISTS SLUICE_DEVICES)
    set(${device}_kernel_files "${SLUICE_KERNEL_DIR}/${device}_table.cpp")
    list(APPEND tables ${${device}_kernel_files})
  endforeach()
  set(SLUICE_TABLES ${tables} PARENT_SCOPE)

  list(JOIN SLUICE_OPS "," ops)
  list(JOIN SLUICE_TARGETS "," targets)
  list(TRANSFORM SLUICE_TARGETS REPLACE ".+" "${SLUICE_KERNEL_DIR}/\\0.winners" OUTPUT_VARIABLE winners)
  add_custom_command(
    OUTPUT ${tables}
    COMMAND sluice_generate tables ${SLUICE_PLATFORM} ${ops} ${targets} "${SLUICE_KERNEL_DIR}"
    DEPENDS sluice_generate ${winners}
    COMMENT "Generating the kernel tables" VERBATIM)

  foreach(target IN LISTS SLUICE_TARGETS)
    sluice_read_tuning(${target})
    set(archive cpu)
    set(ops ${SLUICE_CPU_OPS})
    if(target IN_LIST SLUICE_DEVICES)
      set(archive ${target})
      set(ops ${SLUICE_DEVICE_OPS})
    endif()
    foreach(op IN LISTS ops)
      sluice_generate_op(${op} ${target} file)
      list(APPEND ${archive}_kernel_files "${file}")
    endforeach()
  endforeach()
  add_custom_target(kernels DEPENDS ${cpu_kernel_files})
endmacro()
