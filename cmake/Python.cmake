# Sets SLUICE_PYTHON to a command for a Python that has llvmlite, which is installed into the build
# folder if the machine lacks it.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

set(SLUICE_WHEELS "${PROJECT_BINARY_DIR}/wheels")
set(SLUICE_PYTHON "${CMAKE_COMMAND}" -E env --modify "PYTHONPATH=path_list_prepend:${SLUICE_WHEELS}"
    "${Python3_EXECUTABLE}")

# Sets `result` to the folder of a module from a Python package.
function(sluice_require_wheel package module result)
  set(locate ${SLUICE_PYTHON} -c
    "import importlib.util as u\nprint(u.find_spec('${module}').submodule_search_locations[0])")
  execute_process(COMMAND ${locate} RESULT_VARIABLE missing OUTPUT_QUIET ERROR_QUIET)
  if(missing)
    message(STATUS "Installing ${package} into ${SLUICE_WHEELS}")
    execute_process(
      COMMAND ${SLUICE_PYTHON} -m pip install --quiet --no-deps --target "${SLUICE_WHEELS}"
              --constraint "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/versions.txt" ${package}
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  execute_process(COMMAND ${locate} OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

sluice_require_wheel(llvmlite llvmlite llvmlite_folder)
