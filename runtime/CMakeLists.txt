function(sluice_add_archive name exported_name)
  add_library(${name} STATIC ${ARGN})
  add_library(sluice::${exported_name} ALIAS ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${exported_name})
  target_link_libraries(${name} PRIVATE "$<BUILD_LOCAL_INTERFACE:sluice_internal>")
  sluice_compile_as_runtime(${name})
  install(TARGETS ${name} EXPORT sluice ARCHIVE DESTINATION lib)
endfunction()

sluice_generate_kernels()

file(GLOB runtime_sources CONFIGURE_DEPENDS *.cpp cpu/*.cpp device/*.cpp ops/*.cpp
  cpu/movers/portable.cpp)
if(SLUICE_PLATFORM MATCHES "^x86-64-")
  list(APPEND runtime_sources
    "${CMAKE_CURRENT_SOURCE_DIR}/cpu/movers/avx2.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/cpu/movers/avx512.cpp")
  set_source_files_properties(cpu/movers/avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(cpu/movers/avx512.cpp PROPERTIES
    COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl")
endif()
set(SLUICE_RUNTIME_SOURCES ${runtime_sources} PARENT_SCOPE)
# Apart from the kernels, so that it can be compiled while the generator is.
add_library(sluice_runtime OBJECT ${runtime_sources})
target_include_directories(sluice_runtime PRIVATE include)
target_link_libraries(sluice_runtime PRIVATE sluice_internal)
sluice_compile_as_runtime(sluice_runtime)
sluice_add_archive(sluice sluice $<TARGET_OBJECTS:sluice_runtime> ${cpu_kernel_files})
target_include_directories(sluice PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>")
target_link_libraries(sluice PUBLIC -pthread ${CMAKE_DL_LIBS})
add_dependencies(sluice kernels)
set_source_files_properties(cpu/threads.cpp PROPERTIES COMPILE_OPTIONS -fopenmp)

# For programs that call sluice_context_set_threads.
add_library(sluice_threads INTERFACE)
add_library(sluice::threads ALIAS sluice_threads)
set_target_properties(sluice_threads PROPERTIES EXPORT_NAME threads)
target_link_libraries(sluice_threads INTERFACE sluice -fopenmp)
install(TARGETS sluice_threads EXPORT sluice)

add_custom_target(archives DEPENDS sluice)

foreach(device IN LISTS SLUICE_DEVICES)
  sluice_add_archive(sluice_${device} ${device} ${device}/${device}.cpp ${${device}_kernel_files})
  target_link_libraries(sluice_${device} PUBLIC sluice)
  add_dependencies(archives sluice_${device})
endforeach()

if(SKBUILD)
  add_subdirectory(python)
endif()
