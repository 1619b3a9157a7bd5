#!/usr/bin/env bash
# Runs libFuzzer over the validation of views and over the file readers. The length is a number of
# inputs rather than a time, so that a faster machine does not try different ones.
set -euo pipefail
build=$1 clang=$2 length=$3
cd "$(dirname "$0")/../.."
work=$build/fuzz
mkdir -p "$work/views" "$work/files"
fuzz() {
  "${@:3}" -seed=1 -runs="$(($2 * length))" -timeout=5 -artifact_prefix="$work/" >"$work/$1.log" 2>&1 ||
    { tail -40 "$work/$1.log" && return 1; }
  echo "$1: $(grep '^Done' "$work/$1.log")"
}

trap wait EXIT
PYTHONPATH=compiler:bench/sweep fuzz files 100000 python tests/fuzz/files.py "$work/files" tests/stored &
"$clang" -std=c++20 -O1 -g -fno-rtti -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -I. -Iruntime/include \
  tests/fuzz/views.cpp runtime/{overlap,cpu/plan,cpu/run,cpu/staging,cpu/tiles,cpu/movers/portable,ops/swiglu_backward}.cpp \
  "$build/runtime/libsluice.a" -o "$work/fuzz_views"
fuzz views 500000 "$work/fuzz_views" "$work/views"
wait $!
