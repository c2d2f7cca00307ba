"""Packs a slim interpreter as a wheel that stands in for the stock package."""

import base64
import hashlib
import io
import zipfile
from collections.abc import Sequence

from resolver_gen.backends.python.bundle import NOTICE, Bundle
from resolver_gen.litert.linker import SlimLibrary
from resolver_gen.litert.release import PACKAGE, SLIM_MARK
from resolver_gen.model.records import Model
from resolver_gen.output.render import render

MODULES = (f"{PACKAGE}.interpreter", "tflite_runtime.interpreter")
# From the stock wheels' own tag on: each manylinux glibc, and the newest GLIBCXX that it promises.
_MANYLINUX = {27: 24, 28: 24, 31: 28, 34: 29, 35: 30, 39: 33}


def make_wheel(bundle: Bundle, models: Sequence[Model]) -> tuple[str, bytes]:
    """Give the wheel's file name and content."""
    record = bundle.record
    # The letter keeps a hash of digits alone from being normalised as a number.
    version = f"{record.litert}{SLIM_MARK}h{hashlib.sha256(bundle.resolver).hexdigest()[:11]}"
    python = "cp" + record.python.replace(".", "")
    tag = f"{python}-{python}-{_manylinux(bundle.library)}_{record.machine}"
    info = f"{PACKAGE}-{version}.dist-info"
    files = {
        f"{PACKAGE}/{name}": content for name, content in bundle.files("interpreter.py").items()
    }
    files[f"{info}/licenses/{NOTICE}"] = files.pop(f"{PACKAGE}/{NOTICE}")
    context = {"version": version, "tag": tag, "build": record, "notice": NOTICE}
    context["models"] = sorted({model.name for model in models})
    for path, template in {
        f"{PACKAGE}/__init__.py": "init.py",
        "tflite_runtime/__init__.py": "init.py",
        "tflite_runtime/interpreter.py": "alias.py",
        f"{info}/METADATA": "METADATA",
        f"{info}/WHEEL": "WHEEL",
    }.items():
        files[path] = render(f"wheel/{template}", **context)
    rows = [f"{path},sha256={_digest(content)},{len(content)}\n" for path, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    return f"{PACKAGE}-{version}-{tag}.whl", _archive(files)


def _manylinux(library: SlimLibrary) -> str:
    """Go by the symbols in use: on aarch64, they need more than the stock wheel's tag says."""
    glibc = int(library.floor("GLIBC").split(".")[1])
    glibcxx = int(library.floor("GLIBCXX").rpartition(".")[2])
    enough = [minor for minor, promised in _MANYLINUX.items() if promised >= glibcxx]
    return f"manylinux_2_{max(glibc, min(enough, default=max(_MANYLINUX)))}"


def installed_files(wheel: bytes) -> dict[str, bytes]:
    """What installing the wheel puts into site-packages."""
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()


def _archive(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in sorted(files.items(), key=lambda file: ".dist-info/" in file[0]):
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
