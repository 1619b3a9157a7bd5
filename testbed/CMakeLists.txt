# What the tests, the benchmarks and the tuner share: back ends, buffers, inputs and exact results.
add_library(sluice_testbed STATIC
  accuracy.cpp backend.cpp buffer.cpp codes.cpp elements.cpp gpu.cpp operations.cpp)
target_link_libraries(sluice_testbed PUBLIC sluice::threads sluice_internal)
foreach(device IN LISTS SLUICE_DEVICES)
  target_sources(sluice_testbed PRIVATE ${device}_gpu.cpp)
  target_compile_definitions(sluice_testbed PUBLIC SLUICE_HAS_${device})
  target_link_libraries(sluice_testbed PUBLIC sluice::${device})
endforeach()
