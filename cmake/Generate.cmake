# The steps from a generator to kernels, for the library's ops and for custom ones. They read:
#   SLUICE_GENERATE    the executable target that has the generators
#   SLUICE_KERNEL_DIR  where to write
#   SLUICE_PLATFORM, SLUICE_TARGETS, SLUICE_DEVICES, SLUICE_CUDA_ARCH, SLUICE_TUNING, SLUICE_PYTHON

# Sets SLUICE_COMPILER_SETTINGS to the file that compiler/compiler.py reads.
function(sluice_write_compiler_settings)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  set(SLUICE_COMPILER_SETTINGS "${SLUICE_KERNEL_DIR}/compiler.json" PARENT_SCOPE)
  file(MAKE_DIRECTORY "${SLUICE_KERNEL_DIR}")
  file(GENERATE OUTPUT "${SLUICE_KERNEL_DIR}/compiler.json" CONTENT "{
  \"generator\": \"$<TARGET_FILE:${SLUICE_GENERATE}>\",
  \"platform\": \"${SLUICE_PLATFORM}\",
  \"finish\": \"${SLUICE_PYTHON};${root}/compiler/finish.py\",
  \"cuda_arch\": \"${SLUICE_CUDA_ARCH}\",
  \"linker\": \"${CMAKE_CXX_COMPILER}\"
}
")
endfunction()

function(sluice_find_autoschedulers)
  get_target_property(library Halide::Halide LOCATION)
  cmake_path(GET library PARENT_PATH folder)
  set(SLUICE_AUTOSCHEDULERS "${folder}" CACHE PATH "The folder of Halide's autoschedulers")
endfunction()

# What tuner/tune.py needs to know of this build, in the folder where it works.
function(sluice_write_tuner_settings folder)
  file(GENERATE OUTPUT "${folder}/build.json" CONTENT "{
  \"compiler\": \"${SLUICE_COMPILER_SETTINGS}\",
  \"plugins\": \"${SLUICE_AUTOSCHEDULERS}\",
  \"targets\": \"${SLUICE_TARGETS}\"
}
")
endfunction()

# Checks the target's tuning files, and restates their winners for the generator.
function(sluice_read_tuning target)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  set(files "")
  if(SLUICE_TUNING)
    file(GLOB files CONFIGURE_DEPENDS "${SLUICE_TUNING}/${target}*.json")
  endif()
  set(script "${root}/compiler/tuning.py")
  set(output "${SLUICE_KERNEL_DIR}/${target}.winners")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND ${SLUICE_PYTHON} "${script}" "$<TARGET_FILE:${SLUICE_GENERATE}>" "${output}" ${files}
    DEPENDS ${SLUICE_GENERATE} "${script}" ${files} ${ARGN}
    COMMENT "Reading the tuning for ${target}" VERBATIM)
endfunction()

# Sets `result` to the file that the runtime links or includes. The assembly, PTX or OpenCL C stays
# beside it.
function(sluice_generate_op op target result)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  set(stem "${SLUICE_KERNEL_DIR}/${op}_${target}")
  set(compiler "${root}/compiler/compiler.py")
  set(output "${stem}.o")
  set(embed "")
  if(target IN_LIST SLUICE_DEVICES)
    set(cuda_source "${stem}.ptx")
    set(opencl_source "${stem}.cl")
    set(output "${stem}.inc")
    set(embed COMMAND "${CMAKE_COMMAND}" "-DFROM=${${target}_source}" "-DTO=${output}"
              -P "${root}/cmake/Embed.cmake")
  endif()
  add_custom_command(
    OUTPUT "${output}"
    COMMAND ${SLUICE_PYTHON} "${compiler}" "${SLUICE_COMPILER_SETTINGS}" ${op} ${target}
    ${embed}
    DEPENDS ${SLUICE_GENERATE} "${compiler}" "${SLUICE_COMPILER_SETTINGS}"
            "${root}/compiler/finish.py" "${SLUICE_KERNEL_DIR}/${target}.winners"
    COMMENT "Generating ${op} for ${target}" VERBATIM)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

# The same for each of the `ops` on each of the `targets`, once any further files have been made.
function(sluice_generate_ops ops targets result)
  set(kernels "")
  foreach(target IN LISTS targets)
    sluice_read_tuning(${target} ${ARGN})
    foreach(op IN LISTS ops)
      sluice_generate_op(${op} ${target} file)
      list(APPEND kernels "${file}")
    endforeach()
  endforeach()
  set(${result} ${kernels} PARENT_SCOPE)
endfunction()

# For a target that has the runtime's code in it.
function(sluice_compile_as_runtime name)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${name} PRIVATE
    # Nothing here may need libstdc++, so that C programs can link the archive.
    -fno-exceptions -fno-rtti -ffunction-sections
    # A frame larger than a page must not step over the guard page of a small stack.
    -fstack-clash-protection
    # Copying freshly written fields as one vector stalls store forwarding, which doubles a small call.
    -fno-tree-vectorize -fno-tree-slp-vectorize
    # A project that embeds Sluice may have chosen no build type.
    $<$<CONFIG:>:-O2>)
  # On AArch64, GCC would assume a guard of 64 KiB, rather than one page.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    target_compile_options(${name} PRIVATE --param=stack-clash-protection-guard-size=12)
  endif()
endfunction()
