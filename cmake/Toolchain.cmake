# Finds Halide and LLVM. What the machine lacks is installed, at its pinned version, into the build
# folder.
include(cmake/Python.cmake)

# A cross build runs the generator of a native one.
set(SLUICE_GENERATOR "" CACHE FILEPATH "A sluice_generate that runs on this machine")
if(SLUICE_GENERATOR)
  add_executable(sluice_generate IMPORTED GLOBAL)
  set_target_properties(sluice_generate PROPERTIES IMPORTED_LOCATION "${SLUICE_GENERATOR}")
  return()
elseif(CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "A cross build needs SLUICE_GENERATOR from a native one; `make cross` does both")
endif()

# In pip's isolated build, a search finds a stub that looks for Halide in the caller's environment.
if(NOT SKBUILD)
  find_package(Halide 21 QUIET COMPONENTS Halide)
endif()
if(NOT Halide_FOUND)
  sluice_require_wheel(halide halide halide_folder)
  find_package(Halide 21 REQUIRED COMPONENTS Halide PATHS "${halide_folder}/lib64/cmake/Halide"
               "${halide_folder}" NO_DEFAULT_PATH)
endif()
sluice_find_autoschedulers()
