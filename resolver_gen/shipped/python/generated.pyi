# What templates/resolver.py.j2 defines ahead of these parts.

from typing import Any

BUILD: dict[str, Any]
EMBEDDED_LIBRARY: bytes

def RegisterSelectedOps(resolver: Any) -> None: ...
