# Runs the generators. Each op is a generator's registered name.
set(SLUICE_OPS silu swish swiglu general_swiglu)

set(SLUICE_PLATFORM "${Halide_CMAKE_TARGET}")
if(SLUICE_PLATFORM MATCHES "^x86-64-")
  set(default_targets avx512 avx2 baseline)
else()
  set(default_targets "${SLUICE_PLATFORM}")
endif()
set(SLUICE_TARGETS "${default_targets}" CACHE STRING
    "What to build: names from schedules/targets, or Halide target strings")
string(REPLACE "," ";" SLUICE_TARGETS "${SLUICE_TARGETS}")
list(REMOVE_DUPLICATES SLUICE_TARGETS)
if(NOT SLUICE_TARGETS)
  message(FATAL_ERROR "SLUICE_TARGETS is empty; the default is ${default_targets}")
endif()

set(SLUICE_KERNEL_DIR "${PROJECT_BINARY_DIR}/kernels")
file(MAKE_DIRECTORY "${SLUICE_KERNEL_DIR}")

# Sets `result` to the kernel objects, whose assembly stays beside them, and their tables.
function(sluice_generate_cpu_kernels result)
  set(finish "${PROJECT_SOURCE_DIR}/schedules/finish.py")
  set(tables "${SLUICE_KERNEL_DIR}/targets.cpp")
  set(objects)
  foreach(op IN LISTS SLUICE_OPS)
    list(APPEND tables "${SLUICE_KERNEL_DIR}/${op}_table.cpp")
    foreach(target IN LISTS SLUICE_TARGETS)
      set(stem "${SLUICE_KERNEL_DIR}/${op}_${target}")
      add_custom_command(
        OUTPUT "${stem}.o" "${stem}.s"
        COMMAND sluice_generate kernels ${SLUICE_PLATFORM} ${op} ${target} "${stem}"
        COMMAND ${SLUICE_PYTHON} "${finish}" "${stem}"
        DEPENDS sluice_generate "${finish}"
        COMMENT "Generating ${op} for ${target}" VERBATIM)
      list(APPEND objects "${stem}.o")
    endforeach()
  endforeach()

  list(JOIN SLUICE_OPS "," ops)
  list(JOIN SLUICE_TARGETS "," targets)
  add_custom_command(
    OUTPUT ${tables}
    COMMAND sluice_generate tables ${SLUICE_PLATFORM} ${ops} ${targets} "${SLUICE_KERNEL_DIR}"
    DEPENDS sluice_generate
    COMMENT "Generating the kernel tables" VERBATIM)
  set(${result} ${objects} ${tables} PARENT_SCOPE)
endfunction()
