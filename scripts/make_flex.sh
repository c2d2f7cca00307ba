#!/usr/bin/env bash
# Makes build/flex/bin/python, which has the last TensorFlow with the Flex delegate.
# It needs a Python of 3.12 or older in $PYTHON.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)/build/flex
[ -e "$root/complete" ] && exit

"${PYTHON:-python3}" -m venv --clear "$root"
package=$([ "$(uname -m)" = x86_64 ] && echo tensorflow-cpu || echo tensorflow)
"$root/bin/pip" install --quiet --disable-pip-version-check --no-compile "$package==2.18.1"
touch "$root/complete"
