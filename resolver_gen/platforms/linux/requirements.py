"""Tells from a library's imports which Linux systems it loads on."""

from __future__ import annotations

import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from resolver_gen.platforms.libc import Libc, numbers
from resolver_gen.platforms.platform import Platform, Requirements

if TYPE_CHECKING:
    from resolver_gen.link import Import


def requirements(imports: Collection[Import], platform: Platform) -> Requirements:
    wheels = tomllib.loads(Path(__file__).with_name("wheels.toml").read_text(encoding="utf-8"))
    floors, oldest = _floors(imports), wheels["oldest_glibc"]
    glibc = max(oldest, floors.pop("GLIBC", oldest), key=numbers)
    musl = _loads_on_musl(imports, platform.libc)
    needs = [f"glibc {glibc}" + (" or musl" if musl else "")]
    for library in platform.libc.cxx_runtime:
        own = _floors(symbol for symbol in imports if symbol.library == library)
        if versions := sorted(f"{family}_{number}" for family, number in own.items()):
            needs.append(f"{library.partition('.')[0]} ({', '.join(versions)})")
    tag = _manylinux(glibc, floors, wheels["manylinux"]) or "linux"
    tags = filter(None, [tag, wheels["aliases"].get(tag), musl and wheels["musllinux"]])
    return Requirements(tuple(needs), glibc, tuple(f"{tag}_{platform.machine}" for tag in tags))


def _floors(imports: Iterable[Import]) -> dict[str, str]:
    """Return the highest version of each family, such as GLIBC or CXXABI."""
    versions = sorted({symbol.version for symbol in imports} - {""}, key=numbers)
    return {family: number for family, _, number in (v.rpartition("_") for v in versions)}


def _loads_on_musl(imports: Iterable[Import], libc: Libc) -> bool:
    """Return whether each import is known to be in musl, or is an optional one of no library."""
    return all(
        symbol.library == libc.origins[symbol.name].library
        if symbol.name in libc.origins
        else symbol.is_weak and not symbol.version
        for symbol in imports
    )


def _manylinux(glibc: str, floors: Mapping[str, str], promises: Mapping[str, Any]) -> str | None:
    for since, promised in promises.items():
        if all(
            family in promised and numbers(floor) <= numbers(promised[family])
            for family, floor in floors.items()
        ):
            return "manylinux_" + max(glibc, since, key=numbers).replace(".", "_")
    return None
