add_library(sluice_test_support STATIC
  accuracy.cpp backend.cpp buffer.cpp codes.cpp digest.cpp elements.cpp gpu.cpp learnable.cpp operations.cpp)
target_link_libraries(sluice_test_support PUBLIC sluice::threads sluice_internal)
foreach(device IN LISTS SLUICE_DEVICES)
  target_sources(sluice_test_support PRIVATE ${device}_gpu.cpp)
  target_compile_definitions(sluice_test_support PUBLIC SLUICE_HAS_${device})
  target_link_libraries(sluice_test_support PUBLIC sluice::${device})
endforeach()
