add_executable(sluice_probe probe.cpp candidate.cpp contract.cpp library_ops.cpp)
target_link_libraries(sluice_probe PRIVATE sluice_rounds)
sluice_write_tuner_settings("${PROJECT_BINARY_DIR}/tune")
