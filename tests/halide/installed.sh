#!/usr/bin/env bash
# Builds both Halide examples outside the checkout, against a copy of the installed tree, and runs
# them. Then tunes the custom ops, and runs those again.
set -euo pipefail
build=$1
source "$(dirname "$0")/../scratch.sh"
cd "$work"
quietly() { "$@" >log 2>&1 || fail "$(cat log)"; }
configure() { cmake -S "$1" -B "$1/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/sluice" "${@:2}"; }

cp -r "$build/install" sluice
cp -r "$root/examples/gated_layer" "$root/examples/custom_ops" .

configure custom_ops -DCMAKE_DISABLE_FIND_PACKAGE_Halide=ON >log 2>&1 && fail "it was found without Halide"
grep -q "needs Halide 21" log || fail "without Halide: $(cat log)"
rm -r custom_ops/build
mkdir plain
printf '%s\n' 'cmake_minimum_required(VERSION 3.28)' 'project(plain C)' 'find_package(sluice REQUIRED)' >plain/CMakeLists.txt
quietly configure plain -DCMAKE_DISABLE_FIND_PACKAGE_Halide=ON

quietly configure gated_layer
quietly cmake --build gated_layer/build
gated_layer/build/gated_layer --check

quietly configure custom_ops
quietly cmake --build custom_ops/build
custom_ops/build/measure_error avx2 baseline opencl
echo 'int main(void) { sluice_output y = {0}; return !geglu(0, sluice_as_input(y), sluice_as_input(y), y); }' >from_c.c
cc -std=c99 -pedantic -Wall -Werror -Isluice/include -include custom_ops/build/gates.sluice/include/gates.h from_c.c \
  custom_ops/build/libgates.a sluice/lib/libsluice.a -lpthread -ldl -o from_c
./from_c || fail "a view without a type was accepted"

# Each of OpenCL's candidates must pass the contract.
tune() {
  ARGS="--ops geglu --types bf16 --classes small $*" quietly cmake --build custom_ops/build --target gates_tune
  ! grep Skipped log || fail "a candidate failed"
}
tune --targets opencl --out "$work/unused"
# A winner is forced, so that nothing depends on a timing.
tune --targets baseline --force Adams2019
tuned=$(echo custom_ops/tuned/gates/baseline-*.json)
grep -q '"geglu/bf16/small".*Adams2019' "$tuned" || fail "there is no winner"
quietly cmake --build custom_ops/build
grep -q "$(basename "$tuned" .json)" custom_ops/build/gates.sluice/kernels/geglu_function.cpp ||
  fail "the tuning was not built in"
custom_ops/build/measure_error baseline
