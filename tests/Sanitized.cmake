# The stand-in for CUDA's driver never frees its streams and graphs.
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/leaks.txt" "leak:libcuda.so.1\n")
set(leaks "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_BINARY_DIR}/leaks.txt")

# The same tests, with an instrumented runtime linked ahead of the archives.
function(sluice_add_sanitized name sanitizers filter)
  list(TRANSFORM SLUICE_DEVICES REPLACE ".+" "${PROJECT_SOURCE_DIR}/runtime/\\0/\\0.cpp" OUTPUT_VARIABLE devices)
  add_executable(sluice_tests_${name} EXCLUDE_FROM_ALL ${SLUICE_RUNTIME_SOURCES} ${devices})
  target_link_libraries(sluice_tests_${name} PRIVATE sluice_suites -fsanitize=${sanitizers})
  target_compile_options(sluice_tests_${name} PRIVATE
    -O1 -g -fopenmp -fno-rtti -Wno-psabi -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  # Without address randomisation, which older sanitizers cannot map around.
  add_test(NAME sanitized.${name} COMMAND setarch -R "$<TARGET_FILE:sluice_tests_${name}>" --gtest_brief=1 "--gtest_filter=${filter}")
  set_tests_properties(sanitized.${name} PROPERTIES LABELS sanitized
    ENVIRONMENT "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/cuda;SLUICE_TEST_EMULATED=1;${leaks}")
  if(TARGET cuda_stand_in)
    add_dependencies(sluice_tests_${name} cuda_stand_in)
  endif()
endfunction()

# The runtime is the same for every target and type, so a few serve. OpenCL's compiler leaks.
sluice_add_sanitized(address address,undefined
  "*-Stack.*:Accuracy.*:Huge.*:Fast.Stays*:*/opencl_*:OpenCl.*:*/cuda_f*:Layouts.*/cuda_*:*/baseline_f*:*/avx*16")
sluice_add_sanitized(thread thread "*Thread*/baseline_bf16-*Fork*")
