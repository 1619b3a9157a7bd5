add_executable(sluice_probe probe.cpp candidate.cpp contract.cpp)
target_link_libraries(sluice_probe PRIVATE sluice_rounds)
list(TRANSFORM SLUICE_OPS REPLACE ".+" "SLUICE_OP(\\0)" OUTPUT_VARIABLE ops)
list(JOIN ops "\n" ops)
file(GENERATE OUTPUT ops.inc CONTENT "${ops}\n")
target_include_directories(sluice_probe PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

# What candidates.py needs to know of this build.
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/tune/build.json" CONTENT "{
  \"compiler\": \"${SLUICE_COMPILER_SETTINGS}\",
  \"plugins\": \"${SLUICE_AUTOSCHEDULERS}\",
  \"targets\": \"${SLUICE_TARGETS}\"
}
")
