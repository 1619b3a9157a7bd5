find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(sluice_tests ${test_sources})
target_link_libraries(sluice_tests PRIVATE sluice_test_support GTest::gtest_main)
target_precompile_headers(sluice_tests PRIVATE <gtest/gtest.h>)
target_compile_options(sluice_tests PRIVATE -O1)

add_executable(sluice_exhaustive exhaustive.cpp)
target_link_libraries(sluice_exhaustive PRIVATE sluice_test_support)

# One process for each suite and target: they run in parallel without starting thousands.
foreach(target IN LISTS SLUICE_TARGETS)
  string(REPLACE "-" "_" pattern "/${target}_")
  add_test(NAME ${target} COMMAND sluice_tests --gtest_brief=1 "--gtest_filter=*${pattern}*-Huge.*")
  add_test(NAME ${target}.huge COMMAND sluice_tests --gtest_brief=1 "--gtest_filter=Huge.*${pattern}*")
  set_tests_properties(${target}.huge PROPERTIES
    RESOURCE_LOCK memory SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests")
  set_tests_properties(${target} PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests")
endforeach()
add_test(NAME api COMMAND sluice_tests --gtest_brief=1 "--gtest_filter=-*/*")

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME installed COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/installed.sh" "${CMAKE_COMMAND}"
           "${PROJECT_BINARY_DIR}" "${CMAKE_C_COMPILER}" ${SLUICE_TARGETS})
endif()
