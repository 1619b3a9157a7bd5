# A project of its own: configure it with an installed Sluice on CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.28)
project(custom_ops CXX)

find_package(sluice REQUIRED COMPONENTS halide)

sluice_add_ops(gates SOURCES gates.cpp OPS sigmoid_gate geglu)

add_executable(measure_error measure_error.cpp)
target_link_libraries(measure_error PRIVATE gates sluice_testbed)

# For against_pytorch.py.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(gates_shared SHARED empty.cpp)
target_link_libraries(gates_shared PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,gates>")
