# Writes the text of the file FROM to the file TO as a C++ string literal. If finish.py left a second
# version beside it, for GPUs that convert to FP8, that follows after a comma.
cmake_path(REPLACE_EXTENSION FROM LAST_ONLY .fp8.ptx OUTPUT_VARIABLE with_fp8)
file(READ "${FROM}" text)
file(WRITE "${TO}" "R\"embedded(${text})embedded\"\n")
if(EXISTS "${with_fp8}")
  file(READ "${with_fp8}" text)
  file(APPEND "${TO}" ", R\"embedded(${text})embedded\"\n")
endif()
