"""Chooses a library's name, and says what a well-known name promises that a slim library lacks."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.app.inventory import library_places
from resolver_gen.platforms.java import LITERT_2_NAME, elf_name
from resolver_gen.platforms.platform import Platform
from resolver_gen.text import printable

_PROMISES = {
    r"libtensorflow-?lite\.(so[.\d]*|a)": "TFLite's C++ API",
    r"libLiteRt\w*\.(so[.\d]*|a)|liblitert_jni\.so": "LiteRT 2's own API",
    r"libtensorflowlite_(gpu|flex|hexagon)\w*\.so": "a delegate",
    r"lib(task|mediapipe)_\w+\.so": "another product's native methods",
    r"libtensorflowlite_jni_\w+\.so": "Java's native methods",
}


def checked(name: str, platform: Platform) -> str:
    """Return the value of `--library-name`, or refuse it.

    Android packs and loads only files that are named so.
    """
    prefix, suffix = platform.library_prefix, platform.library_suffix
    if not re.fullmatch(rf"{prefix}[\w.+-]+{re.escape(suffix)}", name, re.ASCII):
        start = f"starts with {prefix} and " * bool(prefix)
        raise InputError(
            f"--library-name {printable(name)}: write a plain file name that {start}ends in "
            f"{suffix}, such as {platform.c_library_name}."
        )
    return name


def loaded_by(apps: Iterable[Path], platform: Platform) -> str:
    """Return the name that the apps' classes load, going by the runtimes that they hold."""
    has_litert_2 = any(name == LITERT_2_NAME for _, name in library_places(apps))
    return LITERT_2_NAME if has_litert_2 else platform.c_library_name


def broken_promises(name: str) -> Iterator[str]:
    if elf_name(name) == LITERT_2_NAME:
        yield (
            f"this {name} serves Java's Interpreter and the TfLite C API. Kotlin's CompiledModel "
            "and the LiteRt C API are not served, and give an error"
        )
        return
    for form, promise in _PROMISES.items():
        if re.fullmatch(form, elf_name(name)):
            yield f"the name {name} stands for {promise}, but this library serves only the C API"
