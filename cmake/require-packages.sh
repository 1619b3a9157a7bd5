#!/bin/sh
# Makes sure that Debian packages are installed: installs them as root, and otherwise names the
# command. Other systems are left to provide the equivalents.
set -eu
command -v apt-get >/dev/null || exit 0
missing=
for package in "$@"; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0
if [ "$(id -u)" -ne 0 ]; then
  echo "Sluice needs these packages; if this step fails, run: sudo apt-get install$missing" >&2
  exit 0
fi
apt-get update -qq
# shellcheck disable=SC2086 # a list of words
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
