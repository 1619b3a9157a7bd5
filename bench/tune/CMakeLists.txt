# Its own, writable copies of the tables take the place of the archives'.
add_executable(sluice_probe probe.cpp candidate.cpp contract.cpp ${SLUICE_TABLES})
target_compile_definitions(sluice_probe PRIVATE SLUICE_TABLE=constinit)
target_link_libraries(sluice_probe PRIVATE sluice_rounds)
add_dependencies(sluice_probe archives)

# What candidates.py needs to know of this build.
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/tune/build.json" CONTENT "{
  \"generator\": \"$<TARGET_FILE:sluice_generate>\",
  \"finish\": \"${SLUICE_PYTHON};${PROJECT_SOURCE_DIR}/schedules/finish.py\",
  \"plugins\": \"${SLUICE_AUTOSCHEDULERS}\",
  \"compiler\": \"${CMAKE_C_COMPILER}\",
  \"platform\": \"${SLUICE_PLATFORM}\",
  \"cuda_arch\": \"${SLUICE_CUDA_ARCH}\",
  \"targets\": \"${SLUICE_TARGETS}\"
}
")
