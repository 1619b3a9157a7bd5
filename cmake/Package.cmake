# What an installed Sluice is found by, and the release archive. No file holds an absolute path.
include(CMakePackageConfigHelpers)

install(DIRECTORY runtime/include/sluice DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/sluice)
install(EXPORT sluice NAMESPACE sluice:: FILE sluiceTargets.cmake DESTINATION lib/cmake/sluice)
install(FILES cmake/sluiceConfig.cmake DESTINATION lib/cmake/sluice)
write_basic_package_version_file(sluiceConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/sluiceConfigVersion.cmake" DESTINATION lib/cmake/sluice)

# The halide component. sluice_add_ops() finds what it builds from as it would in the checkout.
if(TARGET sluice_halide)
  install(EXPORT sluice_halide NAMESPACE sluice:: FILE sluiceHalideTargets.cmake DESTINATION lib/cmake/sluice)
  install(DIRECTORY halide/include/sluice DESTINATION include)
  install(DIRECTORY generators runtime DESTINATION share/sluice FILES_MATCHING PATTERN *.h PATTERN *.def
          REGEX "/runtime/(cuda|include|opencl|ops|python)$|/__pycache__$" EXCLUDE)
  install(DIRECTORY testbed tuner DESTINATION share/sluice REGEX "/__pycache__$" EXCLUDE)
  file(GLOB shared RELATIVE "${PROJECT_SOURCE_DIR}" compiler/*.py bench/*.h)
  foreach(file IN LISTS shared ITEMS
      cmake/CustomOps.cmake cmake/Embed.cmake cmake/Generate.cmake cmake/Python.cmake cmake/versions.txt
      bench/quantized.cpp bench/rounds.cpp bench/workload.cpp
      bench/sweep/harness.py bench/sweep/results.py)
    cmake_path(GET file PARENT_PATH folder)
    install(FILES ${file} DESTINATION share/sluice/${folder})
  endforeach()
endif()

function(sluice_add_pkg_config package requires libs)
  configure_file(cmake/sluice.pc.in ${package}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${package}.pc" DESTINATION lib/pkgconfig)
endfunction()

sluice_add_pkg_config(sluice "" "-lsluice -lpthread -ldl")
sluice_add_pkg_config(sluice-threads sluice -fopenmp)
foreach(device IN LISTS SLUICE_DEVICES)
  sluice_add_pkg_config(sluice-${device} sluice -lsluice_${device})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(name "sluice-${PROJECT_VERSION}-${SLUICE_PLATFORM}")
  # Not beside the archive, where a copy that someone has unpacked would be removed.
  set(staging "${PROJECT_BINARY_DIR}/CMakeFiles/release-staging")
  add_custom_target(release
    COMMAND "${CMAKE_COMMAND}" -E rm -rf "${staging}"
    COMMAND "${CMAKE_COMMAND}" --install . --prefix "${staging}/${name}"
    COMMAND "${CMAKE_COMMAND}" -E chdir "${staging}"
            "${CMAKE_COMMAND}" -E tar czf "${PROJECT_BINARY_DIR}/${name}.tar.gz" ${name}
    COMMENT "Writing ${PROJECT_BINARY_DIR}/${name}.tar.gz" VERBATIM)
  add_dependencies(release archives)
endif()
