find_package(benchmark REQUIRED GLOBAL)

set(SLUICE_PEERS "" CACHE PATH "The folder that bench/install_peers.py filled")
set(GGML_ROOT "" CACHE PATH "Where a native, shared build of ggml is installed")

add_library(sluice_rounds OBJECT rounds.cpp workload.cpp quantized.cpp)
target_link_libraries(sluice_rounds PUBLIC sluice_testbed benchmark::benchmark)

# A shared library, so that worker.py can add the peers that live in Python.
add_library(sluice_harness SHARED sluice.cpp floor.cpp foreign.cpp gpu_floor.cpp)
target_link_libraries(sluice_harness PRIVATE sluice_rounds)
target_compile_options(sluice_harness PRIVATE -fopenmp)
foreach(device IN LISTS SLUICE_DEVICES)
  target_sources(sluice_harness PRIVATE peers/${device}.cpp)
endforeach()

add_executable(sluice_bench main.cpp)
target_link_libraries(sluice_bench PRIVATE sluice_harness sluice_internal)
target_include_directories(sluice_bench PRIVATE "${PROJECT_SOURCE_DIR}/runtime/include")

function(sluice_add_peer name)
  cmake_parse_arguments(PARSE_ARGV 1 peer "" "" "INCLUDE;LINK")
  add_library(sluice_peer_${name} OBJECT peers/${name}.cpp)
  target_include_directories(sluice_peer_${name} SYSTEM PRIVATE ${peer_INCLUDE})
  target_compile_options(sluice_peer_${name} PRIVATE -fopenmp)
  target_link_libraries(sluice_peer_${name} PRIVATE sluice_testbed)
  target_link_libraries(sluice_harness PRIVATE sluice_peer_${name} PUBLIC ${peer_LINK})
endfunction()

if(SLUICE_PEERS)
  set(onednn "${SLUICE_PEERS}/onednn")
  sluice_add_peer(onednn INCLUDE "${onednn}/include"
    LINK "${onednn}/lib/libdnnl.so" "${onednn}/lib/libgomp.so" "${onednn}/lib/libstdc++.so")
  file(GLOB torch "${SLUICE_PEERS}/lib/python3*/site-packages/torch")
  sluice_add_peer(pytorch INCLUDE "${torch}/include" "${torch}/include/torch/csrc/api/include"
    LINK "${torch}/lib/libtorch_cpu.so" "${torch}/lib/libc10.so")
endif()

find_library(GGML_CPU ggml-cpu HINTS "${GGML_ROOT}/lib" NO_CACHE)
find_library(GGML_BASE ggml-base HINTS "${GGML_ROOT}/lib" NO_CACHE)
find_path(GGML_INCLUDE ggml-cpu.h HINTS "${GGML_ROOT}/include" NO_CACHE)
if(GGML_CPU AND GGML_BASE AND GGML_INCLUDE AND NOT CMAKE_CROSSCOMPILING)
  sluice_add_peer(ggml INCLUDE "${GGML_INCLUDE}" LINK "${GGML_CPU}" "${GGML_BASE}")
elseif(GGML_ROOT)
  message(FATAL_ERROR "GGML_ROOT=${GGML_ROOT} lacks lib/libggml-cpu.so or include/ggml-cpu.h")
endif()
