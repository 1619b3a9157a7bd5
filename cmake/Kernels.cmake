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
file(MAKE_DIRECTORY "${SLUICE_KERNEL_DIR}")

# The settings of compiler/compiler.py, for the build and for the tuner.
set(SLUICE_COMPILER_SETTINGS "${SLUICE_KERNEL_DIR}/compiler.json")
file(GENERATE OUTPUT "${SLUICE_COMPILER_SETTINGS}" CONTENT "{
  \"generator\": \"$<TARGET_FILE:sluice_generate>\",
  \"platform\": \"${SLUICE_PLATFORM}\",
  \"finish\": \"${SLUICE_PYTHON};${PROJECT_SOURCE_DIR}/compiler/finish.py\",
  \"cuda_arch\": \"${SLUICE_CUDA_ARCH}\",
  \"linker\": \"${CMAKE_C_COMPILER}\"
}
")

# Sets `result` to the file that the runtime links or includes. The assembly, PTX or OpenCL C stays
# beside it.
function(sluice_generate_op op target result)
  set(stem "${SLUICE_KERNEL_DIR}/${op}_${target}")
  set(compiler "${PROJECT_SOURCE_DIR}/compiler/compiler.py")
  set(output "${stem}.o")
  set(embed "")
  if(target IN_LIST SLUICE_DEVICES)
    set(cuda_source "${stem}.ptx")
    set(opencl_source "${stem}.cl")
    set(output "${stem}.inc")
    set(embed COMMAND "${CMAKE_COMMAND}" "-DFROM=${${target}_source}" "-DTO=${output}"
              -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
  endif()
  add_custom_command(
    OUTPUT "${output}"
    COMMAND ${SLUICE_PYTHON} "${compiler}" "${SLUICE_COMPILER_SETTINGS}" ${op} ${target}
    ${embed}
    DEPENDS sluice_generate "${compiler}" "${SLUICE_COMPILER_SETTINGS}"
            "${PROJECT_SOURCE_DIR}/compiler/finish.py" "${SLUICE_KERNEL_DIR}/${target}.winners"
    COMMENT "Generating ${op} for ${target}" VERBATIM)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

# Checks the target's tuning files, and restates their winners for the generator.
function(sluice_read_tuning target)
  set(files "")
  if(SLUICE_TUNING)
    file(GLOB files CONFIGURE_DEPENDS "${SLUICE_TUNING}/${target}*.json")
  endif()
  set(script "${PROJECT_SOURCE_DIR}/compiler/tuning.py")
  set(output "${SLUICE_KERNEL_DIR}/${target}.winners")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND ${SLUICE_PYTHON} "${script}" "$<TARGET_FILE:sluice_generate>" "${output}" ${files}
    DEPENDS sluice_generate "${script}" ${files}
    COMMENT "Reading the tuning for ${target}" VERBATIM)
endfunction()

# Sets `result` to the generated sources of one archive: the `tables`, and the kernels of the `ops`
# on the `targets`. The tables come last, since they describe the winners that could be built.
function(sluice_generate_archive targets ops tables result)
  set(kernels "")
  foreach(target IN LISTS targets)
    sluice_read_tuning(${target})
    foreach(op IN LISTS ops)
      sluice_generate_op(${op} ${target} file)
      list(APPEND kernels "${file}")
    endforeach()
  endforeach()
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
