"""Reads a platform's `libc.toml`: what a library may ask of the system, and where that is."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Origin(NamedTuple):
    """Where an import comes from. With no library, any that is loaded may have the symbol."""

    library: str = ""
    version: str = ""


@dataclass(frozen=True)
class Libc:
    origins: Mapping[str, Origin]
    """Each reviewed import, at its oldest version with today's behaviour."""
    weak: frozenset[str]
    """The imports that may be missing."""
    never_throwing: frozenset[str]
    """The imports in which no C++ exception starts."""
    newest_reviewed: str
    cxx_runtime: tuple[str, ...]
    """The system's libraries that take over if the shim lacks some of the C++ runtime."""

    def is_too_new(self, version: str) -> bool:
        """Return whether a symbol version is newer than those that were reviewed.

        Such a version may mean other behaviour, so an import that asks for one keeps it.
        """
        family = self.newest_reviewed.rpartition("_")[0]
        return version.startswith(f"{family}_") and numbers(version) > numbers(self.newest_reviewed)


def read_libc(path: Path, machine: str) -> Libc:
    policy = tomllib.loads(path.read_text(encoding="utf-8"))
    later = {
        name: version
        for version, names in policy.get("later", {}).get(machine, {}).items()
        for name in names.split()
    }
    base = policy.get("base", {}).get(machine, "")
    origins = dict.fromkeys(policy.get("unversioned", "").split(), Origin()) | {
        name: Origin(library, later.get(name, base))
        for library, names in policy["libraries"].items()
        for name in names.split()
    }
    return Libc(
        origins,
        frozenset(policy.get("weak", "").split()),
        frozenset({*origins, *policy.get("in_landing_pads", "").split()}),
        policy["newest_reviewed"],
        tuple(policy.get("cxx_runtime", ())),
    )


def numbers(version: str) -> tuple[int, ...]:
    """Return a key that orders versions such as `2.17` and `GLIBC_2.2.5`.

    It is empty for one with no number.
    """
    return tuple(int(part) for part in version.rpartition("_")[2].split(".") if part.isdecimal())
