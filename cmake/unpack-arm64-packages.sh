#!/bin/sh
# Unpacks Debian's arm64 builds of some packages into a folder. It needs no root and leaves the
# system's package lists alone.
set -eu
root=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$root" "$work/lists/partial"
cd "$work"
touch status
apt_get() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
    -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status="$PWD/status" -o Dir::Cache="$PWD" "$@"
}
apt_get update
apt_get download "$@"
for package in ./*.deb; do dpkg-deb --extract "$package" "$root"; done
