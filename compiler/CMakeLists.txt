file(GLOB generator_sources CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/generators/*.cpp" "${PROJECT_SOURCE_DIR}/schedules/*.cpp"
  "${PROJECT_SOURCE_DIR}/schedules/targets/*.cpp" *.cpp lowering/*.cpp)
add_executable(sluice_generate ${generator_sources})
target_link_libraries(sluice_generate PRIVATE Halide::Halide sluice_internal)
target_precompile_headers(sluice_generate PRIVATE <Halide.h>)
# Its time is spent inside Halide, so optimising it would only slow the build.
target_compile_options(sluice_generate PRIVATE -O0)
