#!/usr/bin/env bash
# Makes build/emulated-MACHINE/python, which starts that CPU's Python 3.11, with numpy, under qemu.
# QEMU_CPU chooses the CPU: on aarch64, cortex-a53, neoverse-n1 or max.
# It needs Debian, qemu-user-static, and pip in $PYTHON.
#   make_emulator.sh x86_64|aarch64
set -euo pipefail
machine=$1
scripts=$(cd "$(dirname "$0")" && pwd)
root=$(dirname "$scripts")/build/emulated-$machine
[ -x "$root/python" ] && exit

case $machine in x86_64) architecture=amd64 ;; aarch64) architecture=arm64 ;; esac
"$scripts/unpack_debian.sh" bookworm "$architecture" "$root" python3.11 libstdc++6
"${PYTHON:-python3}" -m pip install --quiet --target "$root/usr/lib/python3/dist-packages" \
  --only-binary=:all: --python-version 3.11 --platform "manylinux_2_28_$machine" \
  --platform "manylinux_2_27_$machine" --platform "manylinux2014_$machine" 'numpy<2.3' ml_dtypes
"${PYTHON:-python3}" -m compileall -qq "$root/usr/lib/python3.11" || true

if [ "$machine" = aarch64 ]; then
  # qemu shows the host's /proc/cpuinfo, on which even stock LiteRT crashes. XNNPACK also chooses
  # microkernels by the part number there, so each CPU gets a view of the tree with its own.
  for cpu in cortex-a53:0xd03 neoverse-n1:0xd0c max:0xd4f; do
    view=$root/${cpu%:*}
    mkdir -p "$view/proc"
    ln -sf ../etc ../lib ../usr "$view"
    for ((number = 0; number < $(nproc --all); number++)); do
      printf 'processor\t: %d\nCPU implementer\t: 0x41\nCPU architecture: 8\n' "$number"
      printf 'CPU variant\t: 0x0\nCPU part\t: %s\nCPU revision\t: 0\n\n' "${cpu#*:}"
    done >"$view/proc/cpuinfo"
  done
  # As on AWS Lambda, where cpuinfo cannot read these. VIEW=no-sysfs chooses it.
  cp -a "$root/neoverse-n1" "$root/no-sysfs"
  mkdir -p "$root"/no-sysfs/sys/devices/system/cpu/{possible,present}
  default=neoverse-n1 view='${VIEW:-$QEMU_CPU}'
else
  ln -sf ../lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 "$root/lib64/ld-linux-x86-64.so.2"
  default=Haswell view=.
fi

cat >"$root/python" <<EOF
#!/bin/sh
root=\$(cd "\$(dirname "\$0")" && pwd)
export QEMU_CPU="\${QEMU_CPU:-$default}" PYTHONPATH="\$root/usr/lib/python3/dist-packages"
exec qemu-$machine-static -L "\$root/$view" "\$root/usr/bin/python3.11" "\$@"
EOF
chmod +x "$root/python"
