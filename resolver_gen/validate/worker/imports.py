"""Decides what an engine can import, and imports what all its jobs share."""

import importlib
import sys

from .protocol import Json


class _ImportGuard:
    """Hides every package that a deployed resolver may not count on."""

    def __init__(self, allowed: list[str]) -> None:
        self._allowed = {*allowed, *sys.stdlib_module_names}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.partition(".")[0] not in self._allowed and not name.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def import_engine(engine: Json) -> None:
    for name in engine["imports"]:
        importlib.import_module(name)
    if engine["root"]:
        sys.path.insert(0, engine["root"])
    if engine["kind"] in ("slim", "c"):
        sys.meta_path.insert(0, _ImportGuard(["numpy", *engine["imports"], *engine["allowed"]]))
    else:
        importlib.import_module(engine["module"])
