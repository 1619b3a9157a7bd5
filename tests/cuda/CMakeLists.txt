target_sources(sluice_suites PRIVATE cuda_test.cpp host_side_test.cpp)
# The kernels are the same on every host, so a cross build only compiles these, for its bundle.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_library(cuda_stand_in SHARED stand_in.cpp ptx_program.cpp ptx_actions.cpp
  ../../testbed/codes.cpp ../../testbed/elements.cpp)
target_include_directories(cuda_stand_in PRIVATE "${PROJECT_SOURCE_DIR}/runtime/include")
target_link_libraries(cuda_stand_in PRIVATE sluice_internal)
# Not in the tests' working directory, which the empty entries of CMake's run paths would search.
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY stand-in)

set(on_stand_in "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/stand-in" SLUICE_TEST_REQUIRE=cuda SLUICE_TEST_EMULATED=1)
sluice_add_suite(cuda "*/cuda_*:Cuda.*")
foreach(type f32 f16 bf16)
  sluice_add_suite(cuda.interpreted.${type} "*/cuda_${type}" ${on_stand_in})
endforeach()
sluice_add_suite(cuda.interpreted.sm_80 "Quantize.*/cuda_*" ${on_stand_in} SLUICE_STAND_IN_SM_80=1)
sluice_add_suite(cuda.recorded "Cuda.*:CudaHostSide.*" ${on_stand_in})

sluice_require_wheel("nvidia-cuda-nvcc;nvidia-cuda-nvdisasm;nvidia-cuda-runtime" nvidia.cu13 toolkit)
list(TRANSFORM SLUICE_DEVICE_OPS REPLACE ".+" "${SLUICE_KERNEL_DIR}/\\0_cuda.ptx" OUTPUT_VARIABLE ptx_files)
add_test(NAME cuda.assembled
  COMMAND ${SLUICE_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/check_ptx.py" "${toolkit}/bin/ptxas" ${ptx_files})

set(model ${SLUICE_PYTHON} "${PROJECT_SOURCE_DIR}/bench/cuda/budgets.py" "${toolkit}/bin"
    "${SLUICE_KERNEL_DIR}/cuda_table.cpp" ${ptx_files})
add_test(NAME cuda.budgets COMMAND ${model})
add_custom_target(cuda_model COMMAND ${model} DEPENDS sluice_cuda USES_TERMINAL VERBATIM)

add_executable(cuda_example "${PROJECT_SOURCE_DIR}/examples/cuda.c")
target_include_directories(cuda_example SYSTEM PRIVATE "${toolkit}/include")
target_link_libraries(cuda_example PRIVATE sluice::cuda cuda_stand_in)
add_test(NAME cuda.interpreted.example COMMAND cuda_example)
set_tests_properties(cuda.interpreted.example PROPERTIES
  ENVIRONMENT "${on_stand_in}" PASS_REGULAR_EXPRESSION "silu\\(1\\) \\* 10 = 7.31059")
