#!/usr/bin/env bash
# Makes build/windows/python, which starts a Python for Windows under Wine, with what we depend on.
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
  --requirement "$root/requirements.txt" 'typer==0.16.*' 'numpy<2' colorama ai-edge-litert

cat >"$root/python" <<'END'
#!/bin/sh
root=$(cd "$(dirname "$0")" && pwd)
export WINEPREFIX="$root/prefix" WINEDEBUG=-all WINEPATH="Z:$root/conda/Library/bin"
exec /usr/lib/wine/wine64 "$root/conda/python.exe" "$@"
END
chmod +x "$root/python"
