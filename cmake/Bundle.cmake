# Two components to run on a machine that has no toolchain: `bundle`, the tests and the benchmark, and
# `tuning`, the tuner with the candidates that have been built. A bundle of tests holds both.
set(bundled sluice_tests sluice_exhaustive sluice_digest sluice_harness sluice_bench)
add_custom_target(bundled DEPENDS ${bundled})
set_target_properties(${bundled} sluice_probe PROPERTIES INSTALL_RPATH "$ORIGIN")

# The machine's own libstdc++ may be older than the one that these were built against.
foreach(component bundle tuning)
  set(into_${component} DESTINATION . COMPONENT ${component} EXCLUDE_FROM_ALL)
  install(IMPORTED_RUNTIME_ARTIFACTS benchmark::benchmark LIBRARY ${into_${component}})
  foreach(library libstdc++.so.6 libgomp.so.1)
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=${library}
                    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    file(REAL_PATH "${path}" path)
    install(FILES "${path}" RENAME ${library} ${into_${component}})
  endforeach()
endforeach()

install(TARGETS ${bundled} RUNTIME ${into_bundle} LIBRARY ${into_bundle})
install(DIRECTORY bench/sweep ${into_bundle} PATTERN __pycache__ EXCLUDE)
install(PROGRAMS cmake/run-bundle.sh RENAME run ${into_bundle})

install(TARGETS sluice_probe RUNTIME ${into_tuning})
install(FILES tuner/candidates.py tuner/contest.py tuner/destination.py tuner/proposals.py tuner/tune.py
        bench/sweep/harness.py bench/sweep/results.py compiler/compiler.py compiler/tuning.py ${into_tuning})
install(DIRECTORY "${PROJECT_BINARY_DIR}/tune" ${into_tuning} REGEX "/(build|journal|measurements)\\.json$" EXCLUDE)
install(PROGRAMS tuner/run-bundled.sh RENAME run ${into_tuning})
