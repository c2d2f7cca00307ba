"""Decides what an engine can import, and imports what all its jobs share."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Iterable

from .protocol import Json


class _ImportGuard:
    """Hides every package that a deployed resolver may not count on."""

    def __init__(self, allowed: list[str]) -> None:
        self._allowed = {*allowed, *_standard_modules()}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.partition(".")[0] not in self._allowed and not name.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _standard_modules() -> Iterable[str]:
    if hasattr(sys, "stdlib_module_names"):
        return sys.stdlib_module_names
    folder = os.path.dirname(os.__file__)  # Python 3.9 has no such list.
    found = pkgutil.iter_modules([folder, os.path.join(folder, "lib-dynload")])
    return [*sys.builtin_module_names, *(module.name for module in found)]


def import_engine(engine: Json) -> None:
    for name in engine["imports"]:
        importlib.import_module(name)
    if engine["root"]:
        sys.path.insert(0, engine["root"])
    if engine["kind"] in ("slim", "c"):
        sys.meta_path.insert(0, _ImportGuard(["numpy", *engine["imports"], *engine["allowed"]]))
    else:
        importlib.import_module(engine["module"])
