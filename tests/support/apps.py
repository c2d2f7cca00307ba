"""Makes Android packages, and hides models in them."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
from functools import cache

from resolver_gen.platforms.android import BY_ABI
from resolver_gen.platforms.java import JNI_LIBRARY
from support.android import library_for, shared_library
from support.c_programs import new_folder
from support.models import add

ABIS = "arm64-v8a", "x86_64"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(name, content):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        entry = tarfile.TarInfo(name)
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


def filler(size):
    return random.Random(size).randbytes(size)


# Each takes a model, and gives a file's name, its content, and what follows that name in a label.
HIDING_PLACES = {
    "plain": lambda m: ("a.tflite", m, ""),
    "another name": lambda m: ("b.bytes", m, ""),
    "dot": lambda m: (".c", m, ""),
    "dot folder": lambda m: (".d/d.tfl", m, ""),
    "jar": lambda m: ("e.jar", zipped({"in/e.bin": m}), "/in/e.bin"),
    "zip in a zip": lambda m: ("f.dat", zipped({"z": zipped({"f": m})}), "/z/f"),
    "zip behind a stub": lambda m: ("g.run", b"#!/bin/sh\n" + zipped({"g": m}), "/g"),
    "gzip": lambda m: ("h.tflite.gz", gzip.compress(m), ""),
    "xz": lambda m: ("i", lzma.compress(m), ""),
    "bzip2": lambda m: ("j", bz2.compress(m), ""),
    "tar.gz": lambda m: ("k.tgz", gzip.compress(tarred("./k.bin", m)), "/k.bin"),
    "blob": lambda m: ("l.pak", filler(1001) + m + filler(99), "@1001"),
    "across chunks": lambda m: ("m.pak", bytes(2**17 - 6) + m, f"@{2**17 - 6}"),
    "gzipped blob": lambda m: ("n.gz", gzip.compress(filler(77) + m), "@77"),
}


def slim(abi, *models):
    return library_for(abi, *(models or [add()])).read_bytes()


@cache
def native(abi, code="int own(void) { return 0; }", *needs):
    """An app's own library, or a stand-in for a stock one. It needs the slim library if asked."""
    source = new_folder() / "own.c"
    source.write_text(code)
    linked = [library_for(abi, add())] * bool(needs)
    flags = "-Wl,-z,max-page-size=16384,-z,common-page-size=16384", "-Wl,--no-as-needed"
    return shared_library(BY_ABI[abi].machine, source, *flags, *linked).read_bytes()


def app(*models, module="", name=JNI_LIBRARY, **libraries):
    """The files of an app with a slim library for each ABI, unless `arm64` or `x86_64` is given."""
    files = {f"{module}AndroidManifest.xml": b""}
    files |= {f"{module}res/{number}.bin": model for number, model in enumerate(models)}
    for abi in ABIS:
        files[f"{module}lib/{abi}/{name}"] = libraries.get(abi.partition("-")[0]) or slim(abi)
    return files
