#!/bin/sh
# Unpacks Debian packages into a folder: unpack-packages.sh ARCHITECTURE FOLDER PACKAGE...
# It needs no root and leaves the system's package lists alone.
set -eu
architecture=$1 root=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$root" "$work/lists/partial"
cd "$work"
touch status
apt_get() {
  apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
    -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$PWD/lists" \
    -o Dir::State::Status="$PWD/status" -o Dir::Cache="$PWD" "$@"
}
apt_get update
apt_get download "$@"
for package in ./*.deb; do dpkg-deb --extract "$package" "$root"; done
