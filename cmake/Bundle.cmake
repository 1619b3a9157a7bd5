# The `bundle` component: the tests and the benchmark, to run on a machine that has no toolchain.
set(bundled sluice_tests sluice_exhaustive sluice_digest sluice_harness sluice_bench)
set_target_properties(${bundled} PROPERTIES INSTALL_RPATH "$ORIGIN")
set(into_bundle DESTINATION . COMPONENT bundle EXCLUDE_FROM_ALL)
install(TARGETS ${bundled} RUNTIME ${into_bundle} LIBRARY ${into_bundle})
install(IMPORTED_RUNTIME_ARTIFACTS benchmark::benchmark LIBRARY ${into_bundle})
install(DIRECTORY "${PROJECT_SOURCE_DIR}/bench/sweep" ${into_bundle} PATTERN __pycache__ EXCLUDE)
install(PROGRAMS "${PROJECT_SOURCE_DIR}/cmake/run-bundle.sh" RENAME run ${into_bundle})
# The machine's own libstdc++ may be older than the one that these were built against.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.so.6
                OUTPUT_VARIABLE libstdcxx OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH "${libstdcxx}" libstdcxx)
install(FILES "${libstdcxx}" RENAME libstdc++.so.6 ${into_bundle})
add_custom_target(bundled DEPENDS ${bundled})
