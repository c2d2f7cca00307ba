"""One folder per system that a library can be made for. Each lists its `PLATFORMS`.

It may also have other `NAMES` for one or more of them, and `REFUSALS` for names that it lacks.

The machine code always comes from an official Linux wheel. A platform is where it goes.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from resolver_gen.errors import InputError
from resolver_gen.platforms.platform import Platform
from resolver_gen.text import printable

TARGETS = "linux-x86_64 or linux-aarch64, or android, android-arm64 or android-x86_64"


def _systems() -> list[ModuleType]:
    folders = (module.name for module in iter_modules(__path__) if module.ispkg)
    return [import_module(f"{__name__}.{folder}") for folder in folders]


@cache
def platforms() -> dict[str, Platform]:
    """By the name that records and reports give."""
    return {platform.name: platform for system in _systems() for platform in system.PLATFORMS}


def named(name: str) -> tuple[Platform, ...]:
    """Those that `--target` stands for."""
    if name in platforms():
        return (platforms()[name],)
    for system in _systems():
        if found := getattr(system, "NAMES", {}).get(name):
            return tuple(found)
        if refusal := getattr(system, "REFUSALS", {}).get(name):
            raise InputError(f"--target {name}: {refusal}")
    raise InputError(f"--target {printable(name)} is unknown. Use {TARGETS}.")


def host_platform() -> Platform | None:
    """The one whose libraries this process can load."""
    return next((platform for platform in platforms().values() if platform.is_host()), None)
