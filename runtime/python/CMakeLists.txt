set(Python_EXECUTABLE "${Python3_EXECUTABLE}")
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NOMINSIZE LTO
  call.cpp collapse.cpp core.cpp fused_swiglu.cpp numpy.cpp pytorch.cpp routing.cpp swiglu.cpp
  swish.cpp)
target_link_libraries(_core PRIVATE sluice::threads sluice_internal)
if(TARGET sluice::cuda)
  target_link_libraries(_core PRIVATE sluice::cuda)
  target_compile_definitions(_core PRIVATE SLUICE_HAS_cuda)
endif()
install(TARGETS _core LIBRARY DESTINATION sluice COMPONENT python)
