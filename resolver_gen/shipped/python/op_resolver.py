# What RegisterSelectedOps adds to.

from __future__ import annotations

import ctypes

from resolver_gen.shipped.python.loader import kernels


class _Resolver:
    """LiteRT's `MutableOpResolver`, for the length of a `with` block. It starts empty."""

    def __enter__(self) -> _Resolver:
        self.address = ctypes.c_void_p(kernels.SlimResolverCreate())
        return self

    def __exit__(self, *_: object) -> None:
        kernels.SlimResolverDelete(self.address)

    def AddBuiltin(
        self, op: int, registration: int, min_version: int = 1, max_version: int = 1
    ) -> None:
        kernel = ctypes.c_void_p(registration)
        kernels.AddVersions(self.address, int(op), kernel, min_version, max_version)

    def AddCustom(
        self, name: str, registration: int, min_version: int = 1, max_version: int = 1
    ) -> None:
        for version in range(min_version, max_version + 1):
            kernels.AddCustom(self.address, name.encode(), ctypes.c_void_p(registration), version)
