#!/usr/bin/env bash
# Makes build/pythonX.Y, an environment with only numpy, for each supported Python that is at hand.
set -euo pipefail
cd "$(dirname "$0")/.."

for version in 3.11 3.12 3.13; do
  [ -e "build/python$version/complete" ] && continue
  for python in "python$version" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python; do
    if "$python" -m venv "build/python$version" 2>/dev/null; then
      "build/python$version/bin/pip" install --quiet --disable-pip-version-check numpy
      touch "build/python$version/complete"
      break
    fi
  done
done
