# What templates/resolver.py.j2 defines ahead of these parts.

from typing import Any

BUILD: dict[str, Any]
TARGETS: dict[str, str]
EMBEDDED_LIBRARIES: dict[str, bytes]

def RegisterSelectedOps(resolver: Any) -> None: ...
