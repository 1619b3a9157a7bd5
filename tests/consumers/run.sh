#!/usr/bin/env bash
# Uses the release archive from outside the checkout, with each CC:CXX pair: through CMake, through
# pkg-config, and for the manual's snippets. Then fetches the last commit with FetchContent.
set -euo pipefail
build=$1
shift
source "$(dirname "$0")/../scratch.sh"
cd "$work"
consume() {
  cmake -S source -B "$1" -G Ninja --log-level=WARNING "${@:2}" >log && cmake --build "$1" >log || fail "$(cat log)"
  "$1/llama" 4
  "$1/engine_user"
}

mkdir moved source
tar -xzf "$build"/sluice-*-linux.tar.gz -C moved --strip-components=1
! grep -r "$root" moved --include='*.cmake' --include='*.pc' || fail "the archive names the checkout"
cp "$root"/tests/consumers/* "$root/tests/missing_driver.c" "$root/examples/llama_swiglu.c" source
awk '/^```/ { file = /^```(c|cpp)$/ ? "snippet" ++count "." substr($0, 4) : ""; next }
     file { print >file }' "$root/README.md" "$root"/docs/*.md
export PKG_CONFIG_PATH=$work/moved/lib/pkgconfig
read -ra flags < <(pkg-config --cflags --libs sluice)
halide=-DHalide_DIR=$(sed -n 's/^Halide_DIR:PATH=//p' "$build/CMakeCache.txt")
helpers=-DHalideHelpers_DIR=$(sed -n 's/^HalideHelpers_DIR:PATH=//p' "$build/CMakeCache.txt")

for pair in "$@"; do
  export CC=${pair%:*} CXX=${pair#*:}
  consume "with-$CC" -DCMAKE_PREFIX_PATH="$work/moved" "$halide" "$helpers"
  "with-$CC/with_halide"
  for snippet in snippet*; do
    if [[ $snippet == *.c ]]; then compiler=("$CC" -std=c99); else compiler=("$CXX" -std=c++20); fi
    "${compiler[@]}" -Wall -Werror "$snippet" "${flags[@]}" -o program
    ./program >/dev/null
  done
done

"$CC" source/only_silu.c "${flags[@]}" -o with && ./with
"$CC" source/only_silu.c "${flags[@]}" -o without -DWITHOUT_SLUICE
growth=$(($(stat -c %s with) - $(stat -c %s without)))
echo "Calling SiLU adds $growth bytes"
((growth <= 300000)) || fail "that is over 300 KB"

# This build's generator and a single target keep it quick.
consume fetched -DSLUICE_GIT="file://$root" -DSLUICE_COMMIT="$(git -C "$root" rev-parse HEAD)" \
  -DSLUICE_GENERATOR="$build/compiler/sluice_generate" -DSLUICE_PLATFORM=x86-64-linux -DSLUICE_TARGETS=baseline
