"""Reads the oldest API level that an app's manifest admits, in each of the three encodings."""

import re
import struct
from contextlib import suppress

_AS_TEXT = re.compile(rb"""minSdkVersion\s*=\s*["'](\d+)["']""")
_AS_PROTOBUF = re.compile(rb"\x12\x0dminSdkVersion\x1a[\1\2](\d+)")
_COMPILED, _RESOURCE_MAP, _ELEMENT = b"\3\0\x08\0", 0x180, 0x102
_MIN_SDK_VERSION, _DECIMAL = 0x0101020C, 0x10


def min_sdk_version(manifest: bytes) -> int | None:
    """Return a manifest's minSdkVersion.

    An AAR has text, an app bundle a protocol buffer, and an APK Android's compiled XML.
    """
    if manifest.startswith(_COMPILED):
        with suppress(struct.error):
            return _in_compiled(manifest)
    found = _AS_TEXT.search(manifest) or _AS_PROTOBUF.search(manifest)
    return int(found[1][:9]) if found else None


def _in_compiled(manifest: bytes) -> int | None:
    """Read minSdkVersion from compiled XML.

    An attribute's name is a row of the strings, and the map gives each row's resource ID.
    """
    at, ids = 8, dict[int, int]()
    while at < len(manifest):
        kind, header, size = struct.unpack_from("<2HI", manifest, at)
        if kind == _RESOURCE_MAP:
            rows = struct.iter_unpack("<I", manifest[at + header : at + size])
            ids = {row: number for row, (number,) in enumerate(rows)}
        elif kind == _ELEMENT:
            first, step, count = struct.unpack_from("<8x3H", manifest, at + header)
            for start in range(at + header + first, at + size, step or size)[:count]:
                name, form, value = struct.unpack_from("<4xI7xBI", manifest, start)
                if ids.get(name) == _MIN_SDK_VERSION and form == _DECIMAL:
                    return int(value)
        at += max(size, 8)
    return None
