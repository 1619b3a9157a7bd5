add_library(sluice_test_support STATIC digest.cpp fused_call.cpp learnable.cpp)
target_link_libraries(sluice_test_support PUBLIC sluice_testbed)
