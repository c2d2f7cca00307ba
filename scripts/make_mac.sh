#!/usr/bin/env bash
# Makes build/mac, in which Apple's arm64 code runs under qemu, on the loader in tests/apple/darwin.
#   run      starts a Mach-O program
#   python   starts a Python that says it is a Mac's, and has the macOS wheel of LiteRT
#   tools/   has Apple's ld64 and cctools, and LLVM's ld64.lld. There are none for an aarch64 host
# It needs make_emulator.sh aarch64, micromamba, and the dev extra in $PYTHON.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
root=$project/build/mac loader=$project/tests/apple/darwin python=${PYTHON:-python3}
zig=$("$python" -c "import ziglang; print(ziglang.__path__[0])")
mkdir -p "$root"

conda() {
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >/dev/null
}

# A Mac has libc++abi and libunwind as parts of the system. These are LLVM's.
make_libcxxabi() {
  local target=(-target aarch64-macos.11.0 -mcpu=apple_a7) scratch name
  local flags=("${target[@]}" -O1 -g0 -DNDEBUG -w -fno-sanitize=all -fno-omit-frame-pointer -c)
  scratch=$(mktemp -d)
  for name in abort_message cxa_{aux_runtime,default_handlers,exception,exception_storage,guard} \
    cxa_{demangle,handlers,personality,virtual} fallback_malloc private_typeinfo \
    stdlib_{exception,new_delete,stdexcept,typeinfo}; do
    echo "#include \"$zig/lib/libcxxabi/src/$name.cpp\""
  done >"$scratch/abi.cpp"
  "$zig/zig" c++ "${flags[@]}" -std=c++23 -I"$zig/lib/libcxx/src" -DLIBCXXABI_NON_DEMANGLING_TERMINATE \
    -D_LIBCXXABI_BUILDING_LIBRARY -U_LIBCXXABI_DISABLE_VISIBILITY_ANNOTATIONS \
    -D_LIBCPP_BUILDING_LIBRARY -U_LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS \
    "$scratch/abi.cpp" -o "$scratch/abi.o"
  flags+=(-I"$zig/lib/libunwind/include" -D_LIBUNWIND_IS_NATIVE_ONLY -funwind-tables)
  "$zig/zig" c++ "${flags[@]}" -fno-exceptions -fno-rtti "$zig/lib/libunwind/src/libunwind.cpp" \
    -o "$scratch/libunwind.o"
  for name in UnwindLevel1.c UnwindRegistersRestore.S UnwindRegistersSave.S; do
    "$zig/zig" cc "${flags[@]}" -fexceptions "$zig/lib/libunwind/src/$name" -o "$scratch/$name.o"
  done
  (cd "$scratch" && "$zig/zig" build-lib -dynamic "${target[@]}" -fno-compiler-rt -fno-ubsan-rt \
    --name c++abi ./*.o)
  mv "$scratch/libc++abi.dylib" "$root"
  rm -r "$scratch"
}

make_site_packages() {
  local install=("$python" -m pip install --quiet --upgrade --target "$root/site" --only-binary=:all:)
  install+=(--python-version 3.11 --disable-pip-version-check --root-user-action ignore)
  "${install[@]}" --no-deps --platform macosx_12_0_arm64 \
    "ai-edge-litert==$("$python" -c "import ai_edge_litert as p; print(p.__version__)")"
  "${install[@]}" --platform manylinux2014_aarch64 flatbuffers jinja2 pcpp platformdirs pyelftools \
    pytest rich tree-sitter tree-sitter-cpp typer typing-extensions wheel
}

if [ ! -x "$root/python" ]; then
  conda "$root/libcxx" --platform osx-arm64 libcxx=16
  cp -L "$root/libcxx/lib/libc++.1.dylib" "$root"
  [ "$(uname -m)" != x86_64 ] || conda "$root/tools" ld64_osx-arm64 cctools_osx-arm64 lld
  make_libcxxabi
  make_site_packages
fi

cc=("$zig/zig" cc -target aarch64-linux-gnu.2.36 -std=gnu23 -D_GNU_SOURCE -O1 -fno-sanitize=all -Wall -Wextra -Werror)
"${cc[@]}" -fno-strict-aliasing -fno-builtin -shared -fPIC -fvisibility=hidden -Wl,--no-gc-sections \
  "$loader"/{dyld,fixups,hardware,image,libsystem,pthreads,python,thread_data}.c -lm \
  -Wl,-soname,libdarwin.so -o "$root/libdarwin.so"
"${cc[@]}" "$loader/run.c" "$root/libdarwin.so" -o "$root/run.elf"
cp "$loader/sitecustomize.py" "$root/site"

# QEMU and QEMU_MAC_CPU choose another emulator, such as one that has SME2.
launcher() {
  cat >"$root/$1" <<EOF
#!/bin/sh
export DARWIN_ROOT="\$(cd "\$(dirname "\$0")" && pwd)"
linux=\$DARWIN_ROOT/../emulated-aarch64
export PYTHONPATH="\${PYTHONPATH:+\$PYTHONPATH:}\$DARWIN_ROOT/site:\$linux/usr/lib/python3/dist-packages"
exec "\${QEMU:-qemu-aarch64-static}" -cpu "\${QEMU_MAC_CPU:-max,pauth=off,sve=off}" -L "\$linux" \\
  -E "LD_PRELOAD=\$DARWIN_ROOT/libdarwin.so" "$2" "\$@"
EOF
  chmod +x "$root/$1"
}
launcher run '$DARWIN_ROOT/run.elf'
launcher python '$linux/usr/bin/python3.11'
