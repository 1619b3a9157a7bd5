target_sources(sluice_suites PRIVATE opencl_test.cpp)
if(CMAKE_CROSSCOMPILING)
  return()
endif()
sluice_add_suite(opencl "*/opencl_*:OpenCl.*")
sluice_add_suite(opencl.without_fma "Accuracy.WhereActivationsLie/opencl_f32" POCL_EXTRA_BUILD_FLAGS=-DLACKS_FMA)
sluice_add_suite(opencl.broken "OpenCl.AFailedBuildHasALog"
  POCL_EXTRA_BUILD_FLAGS=-DOperand=1 SLUICE_TEST_BROKEN_BUILDS=1)

add_executable(opencl_example "${PROJECT_SOURCE_DIR}/examples/opencl.c")
target_link_libraries(opencl_example PRIVATE sluice::opencl -l:libOpenCL.so.1)
add_test(NAME opencl.example COMMAND opencl_example)
set_tests_properties(opencl.example PROPERTIES PASS_REGULAR_EXPRESSION "silu\\(1\\) \\* 10 = 7.31059")
