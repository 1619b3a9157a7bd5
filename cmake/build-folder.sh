#!/bin/sh
# Creates the build folder, or removes one that it created: build-folder.sh create|remove FOLDER
set -eu
action=$1 folder=$2
mark=$folder/.created-by-sluice
# The mark names its folder, so that a copy of it counts for nothing. A folder inside the checkout
# is named from there, so that the checkout can be moved.
name() { realpath --relative-base=. -- "$folder"; }
refuse() {
  echo "Nothing was removed: $folder $1. If it holds nothing of yours, remove it by hand." >&2
  exit 1
}

case $action in
  create)
    mkdir -p "$(dirname "$folder")"
    mkdir "$folder"
    name >"$mark"
    ;;
  remove)
    [ ! -L "$folder" ] || refuse "is a symbolic link"
    [ -e "$folder" ] || exit 0
    name | cmp -s - "$mark" || refuse "is not marked as a folder that this build created"
    case $(pwd -P)/ in "$(realpath -- "$folder")"/*) refuse "holds this checkout" ;; esac
    rm -rf -- "$folder"
    ;;
esac
