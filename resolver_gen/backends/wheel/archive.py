"""Packs a slim interpreter as a wheel that stands in for the stock package."""

import hashlib
import stat
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import ZIP_DEFLATED, ZipInfo

from wheel.wheelfile import WheelFile

from resolver_gen.backends.python.bundle import Bundle
from resolver_gen.backends.slim import NOTICE
from resolver_gen.backends.wheel.names import (
    ALIASES,
    TENSORFLOW,
    TENSORFLOW_PACKAGES,
    distribution_named,
    resolver_path,
)
from resolver_gen.backends.workload import LinkedLibrary
from resolver_gen.litert.package import OLD_PACKAGE, PACKAGE
from resolver_gen.litert.release import SLIM_MARK
from resolver_gen.output.render import render

_UNIX = 3


class _ReproducibleWheel(WheelFile):  # type: ignore[misc]
    """Its entries, RECORD too, say nothing of the time or of the system that wrote them."""

    def writestr(self, zinfo_or_arcname: Any, data: Any, *_: Any, **__: Any) -> None:
        entry = ZipInfo(zinfo_or_arcname)
        entry.create_system, entry.external_attr = _UNIX, (stat.S_IFREG | 0o644) << 16
        super().writestr(entry, data, ZIP_DEFLATED)


def local_version(bundles: Sequence[Bundle]) -> str:
    """Name a build's content. All its wheels share that, so one pin serves every system."""
    digest = hashlib.sha256(b"".join(bundle.resolver for bundle in bundles)).hexdigest()
    return f"{SLIM_MARK}h{digest[:11]}"  # The letter keeps digits from being read as a number.


def write_wheel(
    bundle: Bundle, linked: LinkedLibrary, name: str | None, local: str, folder: Path
) -> Path:
    record, (distribution, version) = bundle.record, distribution_named(name)
    package = distribution.replace("-", "_")
    versions = {PACKAGE: record.litert + local, package: (version or record.litert) + local}
    stem, platforms = (
        f"{package}-{versions[package]}",
        sorted(linked.library.requirements.wheel_tags),
    )
    info = f"{stem}.dist-info"
    resolver = PurePosixPath(resolver_path(distribution))
    files = {
        str(resolver.with_name(n)): data
        for n, data in bundle.files(resolver.name, linked.workload.platform.name).items()
    }
    files[f"{info}/licenses/{NOTICE}"] = files.pop(str(resolver.with_name(NOTICE)))
    files |= _modules(versions, package, str(resolver.parent))
    files[f"{info}/METADATA"] = render(
        "wheel/METADATA",
        distribution=distribution,
        version=versions[package],
        litert=record.litert,
        notice=NOTICE,
        models=sorted({model.name for model in linked.workload.models}),
    )
    files[f"{info}/WHEEL"] = render("wheel/WHEEL", platforms=platforms)
    wheel = folder / f"{stem}-py3-none-{'.'.join(platforms)}.whl"
    with _ReproducibleWheel(wheel, "w") as archive:
        for path in sorted(files, key=lambda path: path.startswith(info)):
            archive.writestr(path, files[path])
    return wheel


def _modules(versions: dict[str, str], package: str, home: str) -> dict[str, bytes]:
    """Return the wheel's modules, except the interpreter itself, which lies in the
    folder `home`.
    """

    def init(version: str | None, names: Sequence[str] = (), inner: Sequence[str] = ()) -> bytes:
        context = {"version": version, "names": names, "inner": inner}
        return render("wheel/init.py", home=home.replace("/", "."), **context)

    files = {
        f"{home}/__init__.py": init(versions[PACKAGE]),
        f"{home}/_absent.py": render("wheel/absent.py"),
    }
    if package == TENSORFLOW:  # It owns only its own folder, so stock LiteRT can lie beside it.
        packages = TENSORFLOW_PACKAGES.items()
        return files | {f"{f}/__init__.py": init(versions.get(f), *parts) for f, parts in packages}
    files[f"{OLD_PACKAGE}/__init__.py"] = init(versions.get(OLD_PACKAGE, versions[PACKAGE]))
    files |= {path: render("wheel/alias.py", names=names) for path, names in ALIASES.items()}
    return files | {f"{PACKAGE}/pywrap_genai_ops.py": render("wheel/genai.py")}


def installed_files(wheel: Path) -> dict[str, bytes]:
    """Return what installing the wheel puts into site-packages.

    Each file is checked against RECORD.
    """
    with WheelFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
