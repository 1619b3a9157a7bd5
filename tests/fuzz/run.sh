#!/usr/bin/env bash
# Runs libFuzzer over the validation of views and over the file readers, for some seconds each.
set -euo pipefail
build=$1 clang=$2 seconds=$3
cd "$(dirname "$0")/../.."
work=$build/fuzz
mkdir -p "$work/views" "$work/files"
fuzz() {
  "${@:2}" -seed=1 -max_total_time="$seconds" -timeout=5 -artifact_prefix="$work/" >"$work/$1.log" 2>&1 ||
    { tail -40 "$work/$1.log" && return 1; }
  echo "$1: $(grep '^Done' "$work/$1.log")"
}

PYTHONPATH=schedules:bench/sweep fuzz files python tests/fuzz/files.py "$work/files" tests/stored &
"$clang" -std=c++20 -O1 -g -fno-rtti -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -I. -Iruntime/include \
  tests/fuzz/views.cpp runtime/{overlap,cpu/run,cpu/staging,ops/swiglu_backward}.cpp \
  "$build/runtime/libsluice.a" -o "$work/fuzz_views"
fuzz views "$work/fuzz_views" "$work/views"
wait $!
