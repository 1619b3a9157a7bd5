# Finds Halide and LLVM. What the machine lacks is installed, at its pinned version, into the build
# folder.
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

# A cross build runs the generator of a native one.
set(SLUICE_GENERATOR "" CACHE FILEPATH "A sluice_generate that runs on this machine")
if(SLUICE_GENERATOR)
  add_executable(sluice_generate IMPORTED GLOBAL)
  set_target_properties(sluice_generate PROPERTIES IMPORTED_LOCATION "${SLUICE_GENERATOR}")
  return()
elseif(CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "A cross build needs SLUICE_GENERATOR from a native one; `make cross` does both")
endif()

find_package(Halide 21 QUIET COMPONENTS Halide)
if(NOT Halide_FOUND)
  sluice_require_wheel(halide halide halide_folder)
  find_package(Halide 21 REQUIRED COMPONENTS Halide PATHS "${halide_folder}/lib64/cmake/Halide"
               "${halide_folder}")
endif()
get_target_property(halide_library Halide::Halide LOCATION)
cmake_path(GET halide_library PARENT_PATH halide_libraries)
set(SLUICE_AUTOSCHEDULERS "${halide_libraries}" CACHE PATH "The folder of Halide's autoschedulers")
