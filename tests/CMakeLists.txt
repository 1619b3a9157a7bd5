find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_library(sluice_suites OBJECT ${test_sources})
target_link_libraries(sluice_suites PUBLIC sluice_test_support GTest::gtest_main)
set_target_properties(sluice_suites PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(sluice_suites PRIVATE -O1)

add_executable(sluice_tests)
target_link_libraries(sluice_tests PRIVATE sluice_suites)

add_executable(sluice_exhaustive exhaustive.cpp)
target_link_libraries(sluice_exhaustive PRIVATE sluice_test_support)

add_executable(sluice_digest digest.cpp)
target_link_libraries(sluice_digest PRIVATE sluice_test_support)

# Runs the tests that match a filter in one process. Further arguments set its environment.
function(sluice_add_suite name filter)
  add_test(NAME ${name} COMMAND sluice_tests --gtest_brief=1 "--gtest_filter=${filter}")
  set(all_skipped "PASSED  \\] 0 tests\\.\n\\[  SKIPPED \\] [0-9]+ tests?\\.\n$")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "${all_skipped}")
  if(ARGN)
    set_property(TEST ${name} PROPERTY ENVIRONMENT ${ARGN})
  endif()
endfunction()

sluice_add_suite(api "-*/*:Cuda*:OpenCl*")
foreach(target IN LISTS SLUICE_CPU_TARGETS)
  string(REPLACE "-" "_" pattern "/${target}_")
  foreach(type f32 f16 bf16)
    sluice_add_suite(${target}.${type} "*${pattern}${type}")
  endforeach()
endforeach()
foreach(target avx512 avx2)
  if(target IN_LIST SLUICE_TARGETS)
    list(TRANSFORM SLUICE_CPU_OPS REPLACE ".+" "${SLUICE_KERNEL_DIR}/\\0_${target}.s" OUTPUT_VARIABLE assembly)
    add_test(NAME ${target}.inner_loops
             COMMAND ${SLUICE_PYTHON} -m tests.check_x86 ${target} ${assembly}
             WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  endif()
endforeach()
if("neon" IN_LIST SLUICE_TARGETS)
  list(TRANSFORM SLUICE_CPU_OPS REPLACE ".+" "${SLUICE_KERNEL_DIR}/\\0_neon.s" OUTPUT_VARIABLE assembly)
  add_test(NAME neon.inner_loops
           COMMAND ${SLUICE_PYTHON} -m bench.neon.model ${assembly}
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endif()
foreach(device IN LISTS SLUICE_DEVICES)
  add_subdirectory(${device})
endforeach()
if(TARGET sluice_halide)
  add_subdirectory(halide)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  include(Sanitized.cmake)
  add_test(NAME installed COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/installed.sh" "${CMAKE_COMMAND}"
           "${PROJECT_BINARY_DIR}" "${CMAKE_C_COMPILER}" ${SLUICE_CPU_TARGETS})
endif()
