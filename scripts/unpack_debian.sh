#!/usr/bin/env bash
# Unpacks Debian packages, with all that they depend on, into a folder. It installs nothing.
#   unpack_debian.sh SUITE ARCHITECTURE FOLDER PACKAGE...
set -euo pipefail
suite=$1 architecture=$2 folder=$3
shift 3

mkdir -p "$folder"
. "$(dirname "$0")/debian_suite.sh" "$suite" "$architecture" deb
"${apt[@]}" install --yes --download-only --no-install-recommends "$@"
for package in "$state"/archives/*.deb; do
  dpkg-deb -x "$package" "$folder"
done
