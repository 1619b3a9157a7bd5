add_library(sluice_test_support STATIC
  accuracy.cpp backend.cpp buffer.cpp elements.cpp operations.cpp)
target_link_libraries(sluice_test_support PUBLIC sluice::sluice sluice_internal)
