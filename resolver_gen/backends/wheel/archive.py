"""Packs a slim interpreter as a wheel that stands in for the stock package."""

import hashlib
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipInfo

from wheel.wheelfile import WheelFile

from resolver_gen.backends.python.bundle import NOTICE, Bundle
from resolver_gen.litert.linker import SlimLibrary
from resolver_gen.litert.package import PACKAGE, SLIM_MARK
from resolver_gen.model.records import Model
from resolver_gen.output.render import render

_UNIX = 3
# From the stock wheels' own tag on: each manylinux glibc, and the newest GLIBCXX that it promises.
_MANYLINUX = {27: 24, 28: 24, 31: 28, 34: 29, 35: 30, 39: 33}


class _ReproducibleWheel(WheelFile):  # type: ignore[misc]
    """Its entries, RECORD too, say nothing of the time or of the system that wrote them."""

    def writestr(self, zinfo_or_arcname: Any, data: Any, *_: Any, **__: Any) -> None:
        entry = ZipInfo(zinfo_or_arcname)
        entry.create_system, entry.external_attr = _UNIX, (stat.S_IFREG | 0o644) << 16
        super().writestr(entry, data, ZIP_DEFLATED)


def write_wheel(bundle: Bundle, models: Sequence[Model], folder: Path) -> Path:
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
    wheel = folder / f"{PACKAGE}-{version}-{tag}.whl"
    with _ReproducibleWheel(wheel, "w") as archive:
        for path in sorted(files, key=lambda path: path.startswith(info)):
            archive.writestr(path, files[path])
    return wheel


def _manylinux(library: SlimLibrary) -> str:
    """Go by the symbols in use: on aarch64, they need more than the stock wheel's tag says."""
    glibc = int(library.floor("GLIBC").split(".")[1])
    glibcxx = int(library.floor("GLIBCXX").rpartition(".")[2])
    enough = [minor for minor, promised in _MANYLINUX.items() if promised >= glibcxx]
    return f"manylinux_2_{max(glibc, min(enough, default=max(_MANYLINUX)))}"


def installed_files(wheel: Path) -> dict[str, bytes]:
    """What installing the wheel puts into site-packages. Each file is checked against RECORD."""
    with WheelFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
