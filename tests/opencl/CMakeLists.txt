target_sources(sluice_suites PRIVATE opencl_test.cpp)
sluice_add_suite(opencl "*/opencl_*:OpenCl.*")

add_executable(opencl_example "${PROJECT_SOURCE_DIR}/examples/opencl.c")
target_link_libraries(opencl_example PRIVATE sluice::opencl -l:libOpenCL.so.1)
add_test(NAME opencl.example COMMAND opencl_example)
set_tests_properties(opencl.example PROPERTIES PASS_REGULAR_EXPRESSION "silu\\(1\\) \\* 10 = 7.31059")
