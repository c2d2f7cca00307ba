# What RegisterSelectedOps adds to, and the check of a model against the library.

import ctypes
from collections.abc import Iterable
from typing import Any

_custom_names: dict[str, bytes] = {}  # LiteRT keeps pointers to these.


class _Resolver:
    """LiteRT's `MutableOpResolver`. It starts empty."""

    _no_kernel = ctypes.create_string_buffer(256)

    def __init__(self, library: ctypes.CDLL, address: int) -> None:
        self._library, self._address = library, ctypes.c_void_p(address)
        self._versions: set[tuple[int | str, int]] = set()

    def AddBuiltin(
        self, op: int, registration: int, min_version: int = 1, max_version: int = 1
    ) -> None:
        for version in range(min_version, max_version + 1):
            self._library.AddBuiltin(self._address, int(op), ctypes.c_void_p(registration), version)
            self._versions.add((op, version))

    def AddCustom(
        self, name: str, registration: int, min_version: int = 1, max_version: int = 1
    ) -> None:
        encoded = _custom_names.setdefault(name, name.encode())
        for version in range(min_version, max_version + 1):
            self._library.AddCustom(self._address, encoded, ctypes.c_void_p(registration), version)
            self._versions.add((name, version))

    def admit(
        self,
        nodes: Iterable[tuple[int | str, int, set[str]]],
        names: dict[int | str, str],
        build: dict[str, Any],
        left_out: dict[int | str, str],
        extended: bool,
    ) -> set[int]:
        """Refuse a model that needs what was left out. Give the builtins that have no line."""
        used: dict[tuple[int | str, int], set[str]] = {}
        for op, version, traits in nodes:
            used.setdefault((op, version), set()).update(traits)
        unlisted = {op for op, _ in used if isinstance(op, int) and op not in names}
        for (op, version), traits in used.items():
            supplied = op in build["custom_ops"] or (extended and op not in build["cut_ops"])
            if isinstance(op, str) and (op, version) not in self._versions and not supplied:
                raise ValueError(f"Didn't find op {op!r}, version {version}.")
            if op in unlisted or (unlisted and not extended):
                continue  # LiteRT will name the missing op, which says more than a type.
            name = names.get(op, op)
            if missing := traits & {*f"{left_out.get(name)}, {left_out.get('*')}".split(", ")}:
                raise ValueError(f"Didn't find op {name!r} for {', '.join(sorted(missing))}.")
        self._versions.update(used)
        return unlisted

    def add_unused(self, codes: Iterable[tuple[int | str, int]]) -> None:
        """LiteRT looks up even the builtins that no node uses, though it never runs them."""
        for op, version in {*codes} - self._versions:
            if isinstance(op, int):
                self.AddBuiltin(op, ctypes.addressof(self._no_kernel), version, version)
