#!/usr/bin/env bash
# Checks, on scratch copies of the checkout, what `make clean` removes, which paths `make` refuses,
# and that a clone keeps its line ends.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"
# Nothing in the caller's environment may point these commands outside the scratch folder.
isolated() { env -i PATH="$PATH" HOME="$work" "$@"; }
enter_copy() {
  mkdir -p "$1"
  cp -r "$root"/{.ci,.gitattributes,Makefile,bench,cmake} "$1"
  cd "$1"
}
# Goes as far as the first step that would fetch something.
start_build() { ! isolated make PYTHON=false "$@" >/dev/null 2>&1 || fail "a build without Python passed"; }
refused() {
  local cause=$1 before output
  shift
  before=$(find "$work" | sort)
  output=$(isolated "$@" 2>&1) && fail "$* was accepted"
  [[ $output == *"$cause"* ]] || fail "$* gave: $output"
  [[ $(find "$work" | sort) == "$before" ]] || fail "$* changed some files"
}
cleaned() {
  [[ -d $1 ]] || fail "$1 was not created"
  isolated make --silent clean BUILD="$1"
  [[ ! -e $1 ]] || fail "$1 was not removed"
}

enter_copy "$work/parent/checkout"
mkdir "$work/mine" "$work/empty"
touch "$work/mine/notes"
isolated make --silent clean
for folder in . .. cmake Makefile "$work/mine"; do
  refused "not marked" make clean BUILD="$folder"
  refused "not marked" BUILD="$folder" make clean
done
for folder in "$work/mine" "$work/empty"; do
  start_build BUILD="$folder"
  refused "not marked" make clean BUILD="$folder"
done

ln -s "$work/mine" build
start_build
refused "symbolic link" make clean
refused "symbolic link" make clean BUILD=build/
rm build

start_build
cp -r build/. "$work/mine"
refused "not marked" make clean BUILD="$work/mine"
ln -s "$work/mine" build/link
mv "$work/parent" "$work/moved"
cd "$work/moved/checkout"
cleaned build
[[ -f $work/mine/notes ]] || fail "a link in the build folder was followed"

# The peers' environment may be the first thing in the folder.
start_build "$(pwd -P)/build/peers/installed"
cleaned build
start_build BUILD="$work/mine/new/build"
cleaned "$work/mine/new/build"
start_build BUILD="$work/outer"
enter_copy "$work/outer/checkout"
refused "holds this checkout" make clean BUILD=..

refused "BUILD is empty" make --dry-run BUILD=
for variable in BUILD PEERS TUNING TOOLCHAIN GGML_ROOT; do
  refused "$variable" make PYTHON=false "$variable=$work/one $work/two"
done
for name in "a space" "a:colon" "a%sign" 'a"quote'; do
  enter_copy "$work/$name/checkout"
  refused "checkout's path" make PYTHON=false
  refused "checkout's path" make clean
done

enter_copy "$work/origin"
isolated git init --quiet
isolated git add .
isolated git -c user.name=test -c user.email=test@example.invalid commit --quiet --message test
isolated git clone --quiet --config core.autocrlf=true . "$work/clone"
diff --recursive --brief --exclude=.git . "$work/clone" || fail "core.autocrlf changed a clone's files"
echo "make clean, paths and line ends: passed"
