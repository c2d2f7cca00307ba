"""Tells a model that `unflex` wrote by the end of its description."""

import struct
from pathlib import Path

from resolver_gen.model import fields
from resolver_gen.model.flatbuffer import Table
from resolver_gen.model.reader import is_model

MARKER = "Flex ops rewritten by resolver-gen."


def marked(description: bytes | None) -> bytes:
    earlier = (description or b"").removesuffix(MARKER.encode()).rstrip()
    return (earlier + b" " + MARKER.encode()).lstrip()


def is_rewritten(path: Path) -> bool:
    data = path.read_bytes()
    try:
        return is_model(data) and Table(data).text(fields.MODEL_DESCRIPTION).endswith(MARKER)
    except struct.error:
        return False
