# Three layers: the mathematics, which users' pipelines link too; the compiler, which users' ops link
# too; and the library's own ops.
set(root "${PROJECT_SOURCE_DIR}")
file(GLOB op_sources CONFIGURE_DEPENDS "${root}/generators/*.cpp")
file(GLOB compiler_sources CONFIGURE_DEPENDS
  "${root}/schedules/*.cpp" "${root}/schedules/targets/*.cpp" *.cpp lowering/*.cpp)
file(GLOB mathematics_sources CONFIGURE_DEPENDS "${root}/halide/*.cpp")
foreach(name computed_logit exponential logit primitives sigmoid stages)
  list(APPEND mathematics_sources "${root}/generators/${name}.cpp")
endforeach()
foreach(name bridge common_instructions instructions)
  list(APPEND mathematics_sources "${root}/compiler/lowering/${name}.cpp")
endforeach()
list(REMOVE_ITEM op_sources ${mathematics_sources})
list(REMOVE_ITEM compiler_sources ${mathematics_sources})

add_library(sluice_halide STATIC ${mathematics_sources})
add_library(sluice_compiler STATIC ${compiler_sources})
add_library(sluice_op_generators OBJECT ${op_sources})
foreach(layer sluice_halide sluice_compiler sluice_op_generators)
  target_link_libraries(${layer} PRIVATE "$<BUILD_LOCAL_INTERFACE:sluice_internal>")
  # Their time is spent inside Halide, so optimising them would only slow the build.
  target_compile_options(${layer} PRIVATE -O0)
  # Each file would spend most of its time on the same templates.
  set_target_properties(${layer} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endforeach()
# Every target's file uses the same names.
file(GLOB target_sources "${root}/schedules/targets/*.cpp")
set_source_files_properties(${target_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

target_link_libraries(sluice_halide PUBLIC Halide::Halide)
target_include_directories(sluice_halide PUBLIC
  "$<BUILD_INTERFACE:${root}/halide/include>" "$<INSTALL_INTERFACE:include>")
target_precompile_headers(sluice_halide PRIVATE <Halide.h>)
foreach(layer sluice_compiler sluice_op_generators)
  target_link_libraries(${layer} PUBLIC sluice_halide)
  target_precompile_headers(${layer} REUSE_FROM sluice_halide)
endforeach()

target_include_directories(sluice_compiler PUBLIC
  "$<BUILD_INTERFACE:${root}>" "$<INSTALL_INTERFACE:share/sluice>")
target_compile_features(sluice_compiler PUBLIC cxx_std_20)
# Custom ops are built for whatever the library was.
foreach(setting SLUICE_PLATFORM SLUICE_TARGETS SLUICE_DEVICES SLUICE_CUDA_ARCH)
  set_property(TARGET sluice_compiler PROPERTY ${setting} ${${setting}})
  set_property(TARGET sluice_compiler APPEND PROPERTY EXPORT_PROPERTIES ${setting})
endforeach()

foreach(name halide compiler)
  add_library(sluice::${name} ALIAS sluice_${name})
  set_target_properties(sluice_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS sluice_${name} EXPORT sluice_halide ARCHIVE DESTINATION lib/sluice)
endforeach()

# Whole, because each target registers itself.
add_executable(sluice_generate)
target_link_libraries(sluice_generate PRIVATE
  sluice_op_generators "$<LINK_LIBRARY:WHOLE_ARCHIVE,sluice_compiler>")
