function(sluice_add_archive name exported_name)
  add_library(${name} STATIC ${ARGN})
  add_library(sluice::${exported_name} ALIAS ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${exported_name} CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(${name} PRIVATE "$<BUILD_LOCAL_INTERFACE:sluice_internal>")
  target_compile_options(${name} PRIVATE
    # Nothing here may need libstdc++, so that C programs can link the archive.
    -fno-exceptions -fno-rtti -ffunction-sections
    # A frame larger than a page must not step over the guard page of a small stack.
    -fstack-clash-protection
    # Copying freshly written fields as one vector stalls store forwarding, which doubles a small call.
    -fno-tree-vectorize -fno-tree-slp-vectorize
    # A project that embeds Sluice may have chosen no build type.
    $<$<CONFIG:>:-O2>)
  # On AArch64, GCC would assume a guard of 64 KiB, rather than one page.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    target_compile_options(${name} PRIVATE --param=stack-clash-protection-guard-size=12)
  endif()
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
sluice_add_archive(sluice sluice ${runtime_sources} ${cpu_kernel_files})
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
