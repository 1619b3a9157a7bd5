#!/usr/bin/env bash
# Runs the x86 library as older CPUs would, where an instruction that they lack traps.
set -euo pipefail
build=$1
unset SLUICE_TARGET
run_as() {
  local cpu=$1 expected=$2 chosen
  chosen=$(qemu-x86_64 -cpu "$cpu" "$build/examples/llama_swiglu" 1 2>/dev/null)
  [[ $chosen == *"on $expected" ]] || { echo "$cpu should use $expected: $chosen" >&2 && return 1; }
  # Accuracy, alignment, threads and stacks do not depend on the CPU, and the other suites reach every kernel.
  SLUICE_TEST_REQUIRE=$expected qemu-x86_64 -cpu "$cpu" "$build/tests/sluice_tests" --gtest_brief=1 \
    "--gtest_filter=*/${expected}_*:Context.*:Wrapper.*-*Accuracy.*:Huge.*:Threads.*:Stack.*:Fast.StaysWithin*:*AtEvery*" 2>&1 |
    grep -v 'TCG doesn' | sed "s/^/$cpu: /"
}
run_as Nehalem baseline &
run_as Haswell avx2
wait $!
