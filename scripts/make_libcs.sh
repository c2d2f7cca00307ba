#!/usr/bin/env bash
# Makes build/musl-MACHINE and build/glibc-2.17-MACHINE, to build and run C programs against.
#   make_libcs.sh x86_64|aarch64
set -euo pipefail
machine=$1
scripts=$(cd "$(dirname "$0")" && pwd)
build=$(dirname "$scripts")/build
case $machine in
  x86_64) debian=amd64 conda=64 ;;
  aarch64) debian=arm64 conda=aarch64 ;;
  *) echo "No such machine: $machine" >&2 && exit 2 ;;
esac

musl=$build/musl-$machine
if [ ! -e "$musl/complete" ]; then
  suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  "$scripts/unpack_debian.sh" "$suite" "$debian" "$musl" musl-dev
  touch "$musl/complete"
fi

glibc=$build/glibc-2.17-$machine
if [ ! -e "$glibc/complete" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "glibc 2.17 needs micromamba." >&2
    exit
  fi
  rm -rf "$glibc"
  micromamba create --quiet --yes --prefix "$glibc" --override-channels --channel conda-forge \
    "sysroot_linux-$conda=2.17"
  touch "$glibc/complete"
fi
