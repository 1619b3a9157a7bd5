# sluice_add_ops(NAME SOURCES file... OPS generator... [TUNING folder])
#
# Makes the static library NAME, with the header NAME.h, from generators of the caller's own. It has
# every target that Sluice has. Building the target NAME_tune tunes it. See docs/halide.md.
cmake_policy(VERSION 3.28)
include("${CMAKE_CURRENT_LIST_DIR}/Generate.cmake")

function(sluice_add_ops name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" TUNING "SOURCES;OPS")
  if(NOT arg_SOURCES OR NOT arg_OPS OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: sluice_add_ops(NAME SOURCES file... OPS generator... [TUNING folder])")
  elseif(NOT TARGET sluice::compiler OR CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "sluice_add_ops runs its generators, so it needs a native build of Sluice and of ${name}")
  endif()
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  include("${root}/cmake/Python.cmake")
  foreach(setting SLUICE_PLATFORM SLUICE_TARGETS SLUICE_DEVICES SLUICE_CUDA_ARCH)
    get_property(${setting} TARGET sluice::compiler PROPERTY ${setting})
  endforeach()
  set(SLUICE_TUNING "tuned/${name}")
  if(arg_TUNING)
    set(SLUICE_TUNING "${arg_TUNING}")
  endif()
  cmake_path(ABSOLUTE_PATH SLUICE_TUNING)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.sluice")
  set(SLUICE_KERNEL_DIR "${folder}/kernels")
  set(SLUICE_GENERATE ${name}_generate)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  sluice_write_compiler_settings()

  add_executable(${SLUICE_GENERATE} ${arg_SOURCES})
  target_link_libraries(${SLUICE_GENERATE} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,sluice::compiler>")
  target_compile_options(${SLUICE_GENERATE} PRIVATE -O0)

  # The header comes first, because writing it checks that each generator can be an op.
  list(REMOVE_DUPLICATES arg_OPS)
  set(header "${folder}/include/${name}.h")
  set(list_for_tuner "${folder}/tunable_ops.cpp")
  add_custom_command(
    OUTPUT "${header}" "${list_for_tuner}"
    COMMAND ${SLUICE_GENERATE} declare "${header}" "${list_for_tuner}" ${arg_OPS}
    DEPENDS ${SLUICE_GENERATE}
    COMMENT "Checking the generators of ${name}" VERBATIM)
  file(MAKE_DIRECTORY "${folder}/include")
  sluice_generate_ops("${arg_OPS}" "${SLUICE_TARGETS}" kernels "${header}")
  list(TRANSFORM arg_OPS REPLACE ".+" "${SLUICE_KERNEL_DIR}/\\0_function.cpp" OUTPUT_VARIABLE functions)
  list(JOIN SLUICE_TARGETS "," targets)
  add_custom_command(
    OUTPUT ${functions}
    COMMAND ${SLUICE_GENERATE} define ${SLUICE_PLATFORM} ${targets} "${SLUICE_KERNEL_DIR}" ${arg_OPS}
    DEPENDS ${SLUICE_GENERATE} ${kernels}
    COMMENT "Generating the functions of ${name}" VERBATIM)

  add_library(${name} STATIC "${header}" ${functions} ${kernels})
  sluice_compile_as_runtime(${name})
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_include_directories(${name} PRIVATE "${root}" PUBLIC "$<BUILD_INTERFACE:${folder}/include>")
  target_link_libraries(${name} PUBLIC sluice::sluice)
  set_target_properties(${name} PROPERTIES PUBLIC_HEADER "${header}")

  sluice_add_testbed()
  sluice_add_tuning_of(${name} "${list_for_tuner}" "${folder}/tune")
endfunction()

# The target sluice_testbed, which is built only if something links it.
function(sluice_add_testbed)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  if(NOT TARGET sluice_internal)
    add_library(sluice_internal INTERFACE)
    target_include_directories(sluice_internal INTERFACE "${root}")
  endif()
  if(NOT TARGET sluice_testbed)
    add_subdirectory("${root}/testbed" sluice_testbed EXCLUDE_FROM_ALL)
    target_compile_features(sluice_testbed PUBLIC cxx_std_20)
  endif()
endfunction()

# Only this needs Google Benchmark, so only building it fails without that.
function(sluice_add_tuning_of name list_for_tuner work)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  find_package(benchmark QUIET)
  if(NOT benchmark_FOUND)
    add_custom_target(${name}_tune
      COMMAND "${CMAKE_COMMAND}" -E echo "Tuning needs Google Benchmark; install it and configure again"
      COMMAND "${CMAKE_COMMAND}" -E false VERBATIM)
    return()
  endif()

  set(sources bench/quantized bench/rounds bench/workload tuner/candidate tuner/contract tuner/probe)
  list(TRANSFORM sources REPLACE ".+" "${root}/\\0.cpp")
  add_executable(${name}_probe EXCLUDE_FROM_ALL ${sources} "${list_for_tuner}")
  target_compile_options(${name}_probe PRIVATE -O1)
  target_link_libraries(${name}_probe PRIVATE ${name} sluice_testbed benchmark::benchmark)

  if(TARGET Halide::Halide)
    sluice_find_autoschedulers()
  endif()
  sluice_write_tuner_settings("${work}")
  add_custom_target(${name}_tune
    # The shell adds the environment's ARGS, as `make tune` does.
    COMMAND sh -c "exec \"$@\" $ARGS" tune
            "${CMAKE_COMMAND}" -E env "PYTHONPATH=${root}/compiler:${root}/bench/sweep"
            ${SLUICE_PYTHON} "${root}/tuner/tune.py" --probe "$<TARGET_FILE:${name}_probe>"
            --work "${work}" --out "${SLUICE_TUNING}"
    DEPENDS ${name}_probe USES_TERMINAL VERBATIM)
endfunction()
