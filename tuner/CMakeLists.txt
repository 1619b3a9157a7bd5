add_executable(sluice_probe probe.cpp candidate.cpp contract.cpp)
target_link_libraries(sluice_probe PRIVATE sluice_rounds)

# What candidates.py needs to know of this build.
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/tune/build.json" CONTENT "{
  \"compiler\": \"${SLUICE_COMPILER_SETTINGS}\",
  \"plugins\": \"${SLUICE_AUTOSCHEDULERS}\",
  \"targets\": \"${SLUICE_TARGETS}\"
}
")
