"""Reads `system.toml`: the symbols that every supported Linux has, and where."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from resolver_gen.link import Source

CXX_LIBRARIES = ("libstdc++.so.6", "libgcc_s.so.1")


@cache
def system_policy() -> Mapping[str, Any]:
    return tomllib.loads(files("resolver_gen.litert").joinpath("system.toml").read_text("utf-8"))


@cache
def system_sources(machine: str) -> Mapping[str, Source]:
    """Each symbol that glibc 2.17 and musl share, at its oldest version with today's behaviour."""
    policy = system_policy()
    later = {
        name: version
        for version, names in policy["later"][machine].items()
        for name in names.split()
    }
    return dict.fromkeys(policy["unversioned"].split(), Source()) | {
        name: Source(library, later.get(name, policy["base"][machine]))
        for library, names in policy["libraries"].items()
        for name in names.split()
    }


def never_throwing(machine: str) -> set[str]:
    """The imports in which no C++ exception starts."""
    return {*system_sources(machine), *system_policy()["in_landing_pads"].split()}


def numbers(version: str) -> tuple[int, ...]:
    """What orders versions such as `2.17` and `GLIBC_2.2.5`. One with no number has none."""
    return tuple(int(part) for part in version.rpartition("_")[2].split(".") if part.isdecimal())
