#!/usr/bin/env bash
# Runs a tiny search through to a rebuilt, tested library: as measured, and then with an
# autoscheduled variant forced to win. The library has one target, to keep it quick.
set -euo pipefail
build=$1
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/tuned"
target=baseline
fail() {
  echo "$1" >&2
  exit 1
}
tune() {
  PYTHONPATH=schedules:bench/sweep python bench/tune/tune.py --probe "$build/bench/tune/sluice_probe" \
    --work "$build/tune" --out "$work/tuned" --ops swiglu --types f32,bf16 --classes small "$@"
}
rebuild() { cmake --build "$work/build" --target sluice_tests; }
rebuild_and_test() {
  rebuild >"$work/log" || fail "$(cat "$work/log")"
  SLUICE_TEST_REQUIRE=$target "$work/build/tests/sluice_tests" --gtest_brief=1 --gtest_filter='Accuracy.*:Layouts.*:Cpu.*-*_f16'
}

cmake --build "$build" --target sluice_probe cuda_stand_in
# Timings from the stand-in for CUDA's driver mean nothing, but every candidate must pass the contract.
output=$(LD_LIBRARY_PATH=$build/tests/cuda/stand-in tune --targets cuda --ops silu --types f32 --out "$work/unused")
[[ $output != *Skipped* ]] || fail "$output"

tune --targets $target
cmake -S . -B "$work/build" -G Ninja --log-level=WARNING -DSLUICE_TESTS=ON -DSLUICE_TARGETS=$target \
  -DSLUICE_TUNING="$work/tuned" -DSLUICE_GENERATOR="$build/schedules/sluice_generate" \
  -DSLUICE_PLATFORM=x86-64-linux -DPython3_EXECUTABLE="$(command -v python)"
rebuild_and_test

tune --targets $target --force Adams2019
vector=$(sed -nE 's|.*"swiglu/f32/small".*vector=([0-9]+).*"Adams2019".*|\1|p' "$work/tuned/$target.json")
rebuild_and_test
grep -q "swiglu_f32_${target}_dense_small, $vector," "$work/build/kernels/swiglu_table.cpp" ||
  fail "the autoscheduled winner was not linked"

sed -i 's/vector=/vector=1/' "$work/tuned/$target.json"
output=$(rebuild 2>&1) && fail "a damaged tuning file was accepted"
[[ $output == *checksum*"make tune"* ]] || fail "a damaged tuning file gave: $output"
