#!/usr/bin/env bash
# Makes build/tflite-sdk: real TFLite headers and a real library, for the tests of generated C++.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
root=$(dirname "$scripts")/build/tflite-sdk
[ -e "$root/complete" ] && exit

"$scripts/unpack_debian.sh" sid "$(dpkg --print-architecture)" "$root" \
  libtensorflow-lite-dev libflatbuffers-dev
# The headers include this file, but the package leaves it out.
touch "$root/usr/include/tensorflow/lite/kernels/builtin_ops_list.inc" "$root/complete"
