# A project of its own: configure it with an installed Sluice on CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.28)
project(gated_layer CXX)

find_package(Halide 21 REQUIRED)
find_package(sluice REQUIRED COMPONENTS halide)

add_halide_generator(generators SOURCES generators.cpp LINK_LIBRARIES sluice::halide)
add_halide_runtime(runtime)

add_executable(gated_layer main.cpp)
target_compile_features(gated_layer PRIVATE cxx_std_20)
target_link_libraries(gated_layer PRIVATE sluice::sluice Halide::Tools)

function(add_pipeline name generator)
  add_halide_library(${name} FROM generators GENERATOR ${generator} PARAMS ${ARGN} USE_RUNTIME runtime)
  target_link_libraries(gated_layer PRIVATE ${name})
endfunction()

add_pipeline(layer_products layer epilogue=none)
foreach(formula sluice plain)
  add_pipeline(layer_${formula} layer epilogue=${formula})
  add_pipeline(alone_${formula} alone formula=${formula})
endforeach()
