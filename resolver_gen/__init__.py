"""Slim LiteRT interpreters and op resolvers from `.tflite` models.

The names in `__all__` are the public API. Each is imported on first use, so that a command pays
only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from resolver_gen.errors import (
    InputError,
    Problem,
    ResolverGenError,
    UnsupportedError,
    ValidationError,
)

if TYPE_CHECKING:
    from resolver_gen.api.build import build, write_cpp, write_micro
    from resolver_gen.api.check import check
    from resolver_gen.api.inspection import inspect, inspect_build
    from resolver_gen.api.size import size
    from resolver_gen.api.unflex import unflex
    from resolver_gen.api.verify import verify
    from resolver_gen.litert.target import Target
    from resolver_gen.validate.options import Validation

__version__ = "0.2.0"
__all__ = [
    "InputError", "Problem", "ResolverGenError", "Target", "UnsupportedError", "Validation",
    "ValidationError", "build", "check", "inspect", "inspect_build", "size", "unflex", "verify",
    "write_cpp", "write_micro",
]  # fmt: skip

_HOMES = {
    "build": "api.build",
    "check": "api.check",
    "inspect": "api.inspection",
    "inspect_build": "api.inspection",
    "size": "api.size",
    "unflex": "api.unflex",
    "verify": "api.verify",
    "write_cpp": "api.build",
    "write_micro": "api.build",
    "Target": "litert.target",
    "Validation": "validate.options",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
