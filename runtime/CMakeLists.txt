sluice_generate_cpu_kernels(kernel_files)

file(GLOB runtime_sources CONFIGURE_DEPENDS *.cpp cpu/*.cpp ops/*.cpp)
add_library(sluice STATIC ${runtime_sources} ${kernel_files})
add_library(sluice::sluice ALIAS sluice)
target_include_directories(sluice PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>")
target_link_libraries(sluice PRIVATE "$<BUILD_LOCAL_INTERFACE:sluice_internal>")
# Nothing here may need libstdc++, so that C programs can link the archive.
target_compile_options(sluice PRIVATE -fno-exceptions -fno-rtti -ffunction-sections)
# Copying freshly written fields as one vector stalls store forwarding, which doubles a small call.
target_compile_options(sluice PRIVATE -fno-tree-vectorize -fno-tree-slp-vectorize)
set_target_properties(sluice PROPERTIES POSITION_INDEPENDENT_CODE ON)

install(TARGETS sluice EXPORT sluice ARCHIVE DESTINATION lib)
install(DIRECTORY include/sluice DESTINATION include)
install(EXPORT sluice NAMESPACE sluice:: FILE sluiceConfig.cmake DESTINATION lib/cmake/sluice)
