#!/usr/bin/env bash
# Runs a tiny search through to a rebuilt, tested library: as measured, and then with an
# autoscheduled variant forced to win, beside an outdated file. The library has one target, to keep
# it quick.
set -euo pipefail
build=$1
source "$(dirname "$0")/scratch.sh"
cd "$root"
mkdir "$work/tuned"
target=baseline
export PYTHONPATH=compiler:bench/sweep
tune() {
  python tuner/tune.py --probe "$build/tuner/sluice_probe" \
    --work "$build/tune" --out "$work/tuned" --ops swiglu --types f32,bf16 --classes small,medium "$@"
}
rebuild() { cmake --build "$work/build" --target sluice_tests >"$work/log" 2>&1; }
rebuild_and_test() {
  rebuild || fail "$(cat "$work/log")"
  SLUICE_TEST_REQUIRE=$target "$work/build/tests/sluice_tests" --gtest_brief=1 \
    --gtest_filter='Accuracy.*:Layouts.*:Cpu.*:*Tuning*-*_f16'
}
expect_once() { [[ $(grep -c "$1" "$2") == 1 ]] || fail "'$1' is not once in: $(cat "$2")"; }

cmake --build "$build" --target sluice_probe cuda_stand_in
# Timings from the stand-in for CUDA's driver mean nothing, but every candidate must pass the contract.
output=$(LD_LIBRARY_PATH=$build/tests/cuda/stand-in tune --targets cuda --ops silu --types f32 --classes small --out "$work/unused")
[[ $output != *Skipped* ]] || fail "$output"

tune --targets $target
cmake -S . -B "$work/build" -G Ninja --log-level=WARNING -DSLUICE_TESTS=ON -DSLUICE_TARGETS=$target \
  -DSLUICE_TUNING="$work/tuned" -DSLUICE_GENERATOR="$build/compiler/sluice_generate" \
  -DSLUICE_PLATFORM=x86-64-linux -DPython3_EXECUTABLE="$(command -v python)"
rebuild_and_test

tune --targets $target --force Adams2019
own=$(echo "$work/tuned/$target"-*.json)
expect_once '"swiglu/f32/small".*"Adams2019 elements=' "$own"
schedule=$(sed -nE 's|.*"swiglu/f32/small".*"schedule": "([^"]*)".*|\1|p' "$own")
tile=$(PYTHONPATH=tuner python -c "import proposals; print(proposals.tile_of('$schedule'))")
# Format 1, from another CPU and other code. Only its first two winners can still be built. The
# second has a stage that Halide frees between the stores of the two outputs.
python - "$work/tuned/$target.json" <<'END'
import json, sys, tuning
schedules = {"silu/f32/small": "vector=8 unroll=8", "swiglu_backward/f32/small": "vector=8 unroll=8 fission=64",
             "silu/f32/medium": "vector=8 gone=1", "silu/bf16/small": "vector=24", "gone/f32/small": "vector=8"}
fields = {"target": "baseline", "hardware": "Other (cpu family 99, model 1), 2 cores", "halide": "20.0.0",
          "fingerprints": {"silu": "0", "gone": "0"}, "streaming_threshold": 0,
          "winners": {key: {"schedule": text, "source": "search", "speedup": 2} for key, text in schedules.items()}}
heading = {"format": tuning.FORMAT, "version": 1, "checksum": tuning.checksum_of(fields)}
json.dump(heading | fields, open(sys.argv[1], "w"))
END
rebuild_and_test
expect_once "measured on other code" "$work/log"
expect_once "without the winner silu/f32/medium.*gone=1" "$work/log"
expect_once "without the winner silu/bf16/small.*powers of two" "$work/log"
expect_once "tuned 64 .*exponential=8x1@64" <(cat "$work"/build/kernels/swiglu_backward_$target*.schedules)
# Row 0 of a table is the default tuning, and row 1 is this CPU's.
expect_once 'table\[0\]\[0\]\[0\]\[0\] = {.*, 64,' "$work/build/kernels/silu_table.cpp"
expect_once "table\[1\]\[0\]\[0\]\[0\] = {.*, $tile," "$work/build/kernels/swiglu_table.cpp"
# Kernels that no tuning changed are shared.
expect_once "table\[1\]\[0\]\[0\]\[0\] = {sluice_kernel_swish_f32_${target}_dense_small," "$work/build/kernels/swish_table.cpp"

sed -i 's/vector=/vector=1/' "$own"
rebuild && fail "a damaged tuning file was accepted"
[[ $(cat "$work/log") == *checksum*"make tune"* ]] || fail "a damaged tuning file gave: $(cat "$work/log")"
