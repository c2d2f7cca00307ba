#!/usr/bin/env bash
# Makes the Pythons that the tests use, and leaves out those that cannot be had:
#   build/pythonX.Y   pip and numpy
#   build/bare-NAME   no package at all
# Each is made from a Python that is at hand, or else from conda-forge's if there is a micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p build
build=$(cd build && pwd -P)

can_make_environments() { "$1" -c 'import ctypes, ensurepip, venv' 2>/dev/null; }

find_python() {
  local name=$1 python program="python$1" packages=("python=$1" python-gil)
  case $name in
    pypy) program=pypy3 packages=(pypy3.9) ;;
    *t) packages=("python-freethreading=${name%t}") ;;
    3.9 | 3.1[0-2]) packages=("python=$name") ;;
  esac
  local fetched="$build/conda-$name"
  for python in "$program" "${PYENV_ROOT:-$HOME/.pyenv}"/versions/*/bin/"$program" \
    "$fetched/bin/$program"; do
    can_make_environments "$python" && echo "$python" && return
  done
  command -v micromamba >/dev/null &&
    micromamba create --quiet --yes --prefix "$fetched" --override-channels \
      --channel conda-forge "${packages[@]}" >&2 &&
    echo "$fetched/bin/$program"
}

bare() { "$1" -m venv --clear --without-pip "$2"; }

with_numpy() {
  "$1" -m venv --clear "$2" && "$2/bin/pip" install --quiet --disable-pip-version-check numpy
}

make_environment() {
  local recipe=$1 name=$2 folder="$build/$3" python
  [ -e "$folder/complete" ] && [ -x "$folder/bin/python" ] && return
  if python=$(find_python "$name") && "$recipe" "$python" "$folder"; then
    touch "$folder/complete"
  else
    rm -rf "$folder"
    echo "build/$3 cannot be had." >&2
  fi
}

for name in 3.9 3.13 3.14 3.14t pypy; do
  make_environment bare "$name" "bare-$name"
done
for name in 3.9 3.10 3.11 3.12 3.13 3.14; do
  make_environment with_numpy "$name" "python$name"
done
