#!/usr/bin/env bash
# Makes build/windows/python, which starts a Python for Windows under Wine, with what we depend on,
# and build/windows/run, which starts any program there.
# It needs x86-64, wine64, micromamba, and pip in $PYTHON.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
root=$project/build/windows
[ -x "$root/python" ] && exit
python=${PYTHON:-python3}

rm -rf "$root"
micromamba create --quiet --yes --prefix "$root/conda" --platform win-64 --override-channels \
  --channel conda-forge python=3.12 >/dev/null
# Wine 8 cannot answer this module, nor load what newer releases of typer and numpy ask of Windows.
rm "$root/conda/DLLs/_wmi.pyd"
"$python" - "$project/pyproject.toml" >"$root/requirements.txt" <<'END'
import sys, tomllib
with open(sys.argv[1], "rb") as file:
    needs = tomllib.load(file)["project"]["dependencies"]
print(*(need for need in needs if not need.startswith("ai-edge-litert")), sep="\n")
END
"$python" -m pip install --quiet --disable-pip-version-check --target "$root/conda/Lib/site-packages" \
  --upgrade --only-binary=:all: --python-version 3.12 --platform win_amd64 \
  --requirement "$root/requirements.txt" 'typer==0.16.*' 'numpy<2' colorama pytest ai-edge-litert

cat >"$root/run" <<'END'
#!/bin/bash
root=$(cd "$(dirname "$0")" && pwd)
export WINEPREFIX="$root/prefix" WINEDEBUG=-all WINEPATH="${WINEPATH:+$WINEPATH;}Z:$root/conda/Library/bin"
export WINEDLLOVERRIDES='ucrtbase=n,b;winedbg.exe=d' # Microsoft's C runtime, if it is beside the program.
# Wine's services outlive the program that starts them, and would hold its pipes open.
flock --close "$root/run" sh -c '! /usr/lib/wine/wineserver64 -p20 || /usr/lib/wine/wine64 cmd /c exit' \
  </dev/null >/dev/null 2>&1
# Under Wine 8, Python cannot start if its standard error is a file.
# Debian's Wine has no preloader, so a heap at a random address may take the place of Windows' pages.
exec setarch --addr-no-randomize /usr/lib/wine/wine64 "$@" 2> >(cat >&2)
END
cat >"$root/python" <<'END'
#!/bin/sh
root=$(dirname "$0")
exec "$root/run" "$root/conda/python.exe" "$@"
END
mkdir "$root/prefix"
chmod +x "$root/run" "$root/python"
"$root/run" cmd /c exit # The first start makes Wine's folders.
