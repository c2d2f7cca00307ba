"""One folder per system that a library can be made for. Each lists its `PLATFORMS`.

The machine code always comes from an official Linux wheel. A platform is where it goes.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from resolver_gen.platforms.platform import Platform


@cache
def platforms() -> dict[str, Platform]:
    """By the name that `--target` takes."""
    folders = (module.name for module in iter_modules(__path__) if module.ispkg)
    modules = (import_module(f"{__name__}.{folder}") for folder in folders)
    return {platform.name: platform for module in modules for platform in module.PLATFORMS}


def host_platform() -> Platform | None:
    """The one whose libraries this process can load."""
    return next((platform for platform in platforms().values() if platform.is_host()), None)
