#!/usr/bin/env bash
# Runs the bundled tests and benchmark on one target, tunes it if it is a GPU, and writes what they
# show to results/.
#   ./run cuda | opencl | neon | avx512 | avx2 | baseline  [options for the sweep]
set -uo pipefail
target=${1:?name a target: cuda, opencl, neon, avx512, avx2 or baseline}
shift
cd "$(dirname "$0")" || exit
mkdir -p results
failures=0
step() {
  local name=$1
  shift
  echo "== $name"
  "$@" 2>&1 | tee "results/$target-$name.txt" || failures=$((failures + 1))
}
sweep() {
  step "$1" python3 sweep/sweep.py --harness libsluice_harness.so --targets "$target" \
    --out "results/$target-$1.json" "${@:2}"
}

case $target in
  cuda) filter='*/cuda_*:Cuda.*' ;;
  opencl) filter='*/opencl_*:OpenCl.*' ;;
  *) filter="*/${target}_*:Context.*:Views.*:Wrapper.*" ;;
esac
./sluice_digest "$target" >"results/$target-digest.txt" || exit
SLUICE_TEST_REQUIRE=$target step tests ./sluice_tests --gtest_brief=1 "--gtest_filter=$filter"
case $target in
  cuda | neon | avx*) step same-bits diff -s reference-digest.txt "results/$target-digest.txt" ;;&
  neon | avx* | baseline) step exhaustive ./sluice_exhaustive "$target" ;;
  # One launch, a decode row, a batch, and 256 MiB for each 16-bit tensor.
  cuda)
    # The layouts that vLLM and FlashInfer take.
    sweep fused --ops swiglu,swiglu_gpt_oss,swiglu_fp8_static,swiglu_fp8_128 --types bf16 \
      --layouts packed,interleaved --shapes 1x14336,2048x14336,8192x16384 --rounds 3 "$@"
    set -- --shapes 16,14336,2048x14336,8192x16384 --ops silu,swiglu,swiglu_backward --rounds 3 "$@"
    ;;
esac
sweep sweep "$@"
case $target in
  cuda | opencl) step tuning tuning/run --targets "$target" --out "$PWD/results/tuned" ;;
esac
echo "$failures steps failed; the results are in $PWD/results"
exit $((failures > 0))
