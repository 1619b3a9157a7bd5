target_sources(sluice_tests PRIVATE opencl_test.cpp)
sluice_add_suite(opencl "*/opencl_*:OpenCl.*")
