#!/usr/bin/env bash
# Unpacks Debian packages, with all that they depend on, into a folder. It installs nothing.
#   unpack_debian.sh SUITE ARCHITECTURE FOLDER PACKAGE...
set -euo pipefail
suite=$1 architecture=$2 folder=$3
shift 3

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial" "$folder"
touch "$state/status"
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Component: main' | sed -n 1p)
echo "deb [arch=$architecture] $mirror $suite main" >"$state/sources.list"
apt=(apt-get -qq -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
  -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=- -o APT::Sandbox::User=root
  -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o Debug::NoLocking=1)
"${apt[@]}" update
"${apt[@]}" install --yes --download-only --no-install-recommends "$@"
for package in "$state"/archives/*.deb; do
  dpkg-deb -x "$package" "$folder"
done
