"""Reads a platform's `libc.toml`: what a library may ask of the system, and where that is."""

import tomllib
from collections.abc import Iterable, Mapping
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
    may_throw: frozenset[str]
    """The reviewed imports in which one may."""
    base: str
    """The version of every import that did not come later."""
    newest_reviewed: str
    cxx_runtime: tuple[str, ...]
    """The system's libraries that take over if the shim lacks some of the C++ runtime."""

    def oldest_version(self, imports: Iterable[str]) -> str:
        """Return the oldest version of the system that has some imports."""
        versions = (self.origins[name].version for name in imports if name in self.origins)
        return max([self.base, *versions], key=numbers)

    def is_too_new(self, version: str) -> bool:
        """Return whether a symbol version is newer than those that were reviewed.

        Such a version may mean other behaviour, so an import that asks for one keeps it.
        """
        family = self.newest_reviewed.rpartition("_")[0]
        return version.startswith(f"{family}_") and numbers(version) > numbers(self.newest_reviewed)


def read_libc(path: Path, machine: str) -> Libc:
    policy = tomllib.loads(path.read_text(encoding="utf-8"))
    if other := policy.get("as_in"):
        policy = tomllib.loads((path.parent / other).read_text(encoding="utf-8")) | policy
    later = {
        name: version
        for version, names in policy.get("later", {}).get(machine, {}).items()
        for name in names.split()
    }
    base = policy.get("base", {}).get(machine, "")
    origins = dict.fromkeys(policy.get("unversioned", "").split(), Origin()) | {
        policy.get("prefix", "") + name: Origin(library, later.get(name, base))
        for library, names in policy["libraries"].items()
        for name in names.split()
    }
    in_landing_pads = policy.get("in_landing_pads", "").split()
    throwing = {
        name for name, origin in origins.items() if origin.library in policy.get("throwing", ())
    }
    throwing -= {*in_landing_pads, *policy.get("never_throwing", "").split()}
    return Libc(
        origins,
        frozenset(policy.get("weak", "").split()),
        frozenset({*origins, *in_landing_pads} - throwing),
        frozenset(throwing),
        base,
        policy.get("newest_reviewed", ""),
        tuple(policy.get("cxx_runtime", ())),
    )


def numbers(version: str) -> tuple[int, ...]:
    """Return a key that orders versions such as `2.17` and `GLIBC_2.2.5`.

    It is empty for one with no number.
    """
    return tuple(int(part) for part in version.rpartition("_")[2].split(".") if part.isdecimal())
