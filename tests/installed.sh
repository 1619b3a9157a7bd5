#!/usr/bin/env bash
# Uses the installed archive as a C program outside the checkout would.
set -euo pipefail
cmake=$1 build=$2 cc=$3
shift 3
source "$(dirname "$0")/scratch.sh"
cd "$work"

"$cmake" --install "$build" --prefix "$work" >/dev/null
cp "$root/examples/llama_swiglu.c" .
"$cc" -std=c99 -pedantic -Wall -Werror -Iinclude llama_swiglu.c lib/libsluice.a -lpthread -ldl -o llama
env -u SLUICE_TARGET ./llama

for target in "$@"; do
  output=$(SLUICE_TARGET=$target ./llama 2>&1) || true
  [[ $output == *"on $target"* || $output == *"lacks instructions"* ]] ||
    fail "SLUICE_TARGET=$target gave: $output"
done
output=$(SLUICE_TARGET=no-such-target ./llama 2>&1) && fail "an unknown SLUICE_TARGET was accepted"
[[ $output == *SLUICE_TARGET* ]] || fail "an unknown SLUICE_TARGET gave: $output"

symbols=$(nm --extern-only lib/*.a)
[[ $symbols != *" halide_"* && $symbols != *" _halide_"* ]] || fail "Halide's symbols leak"
[[ $(nm llama) != *sluice_kernel_silu* ]] || fail "a program links kernels that it does not call"

if [[ -f lib/libsluice_cuda.a && -f lib/libsluice_opencl.a ]]; then
  "$cc" -std=c99 -pedantic -Wall -Werror -Iinclude "$root/tests/missing_driver.c" \
    lib/libsluice_cuda.a lib/libsluice_opencl.a lib/libsluice.a -lpthread -ldl -o missing_driver
  for driver in libcuda.so.1 libOpenCL.so.1; do "$cc" -shared -x c /dev/null -o "$driver"; done
  LD_LIBRARY_PATH=$work ./missing_driver || fail "a missing driver was not reported"
fi
