"""One folder per system that a library can be made for. Each lists its `PLATFORMS`.

A folder may also have other `NAMES` for one or more of them, and `REFUSALS` for names it lacks.
"""

import re
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from resolver_gen.errors import InputError
from resolver_gen.platforms.platform import Platform
from resolver_gen.platforms.source import SourceWheel
from resolver_gen.text import printable

_WITHOUT_A_SOURCE = {
    r"(linux-)?arm(v[67]l?|hf|el|32)?|linux-arm/v[67]": "32-bit Arm",
    r"linux-(i[3-6]86|x86)": "32-bit x86",
    r"(macos|macosx|darwin|osx|mac)-(x86_64|x64|amd64|intel)": "Intel Macs",
}
"""The systems for which LiteRT publishes no library to relink."""


def _systems() -> list[ModuleType]:
    folders = (module.name for module in iter_modules(__path__) if module.ispkg)
    return [import_module(f"{__name__}.{folder}") for folder in folders]


@cache
def platforms() -> dict[str, Platform]:
    """Return every platform, by the name that records and reports give it."""
    return {platform.name: platform for system in _systems() for platform in system.PLATFORMS}


def named(name: str) -> tuple[Platform, ...]:
    """Return the platforms that a value of `--target` stands for."""
    if name in platforms():
        return (platforms()[name],)
    for system in _systems():
        if found := getattr(system, "NAMES", {}).get(name):
            return tuple(found)
        if refusal := getattr(system, "REFUSALS", {}).get(name):
            raise InputError(f"--target {name}: {refusal}")
    for pattern, description in _WITHOUT_A_SOURCE.items():
        if re.fullmatch(pattern, name):
            raise InputError(
                f"--target {name}: there is no slim library for {description}, since LiteRT "
                "publishes none to make it from. Use the stock runtime there."
            )
    raise InputError(f"--target {printable(name)} is unknown. Use {target_names()}.")


def target_names() -> str:
    """List what `--target` takes, for a message."""
    groups = [
        name for s in _systems() for name, each in getattr(s, "NAMES", {}).items() if each[1:]
    ]
    *others, last = sorted([*platforms(), *groups])
    return f"{', '.join(others)} or {last}"


def source_wheels() -> list[SourceWheel]:
    return [*dict.fromkeys(platform.source for platform in platforms().values())]


def default_platform() -> Platform:
    """Return this machine's platform, or a stand-in that gives the usual names of files."""
    return host_platform() or next(each for each in platforms().values() if each.runs_python)


def host_platform() -> Platform | None:
    """Return the platform whose libraries this process can load."""
    return next((platform for platform in platforms().values() if platform.is_host()), None)
