"""The `ar` format, in which every system keeps static archives."""

import struct
from collections.abc import Iterator

from resolver_gen.link.atoms import LinkError

ARCHIVE_MAGIC = b"!<arch>\n"
MEMBER_HEADER = struct.Struct("16s12s6s6s8s10s2s")
"""Name, time, owner, group, mode, size and an end mark, all as text."""
BSD_LONG_NAME = b"#1/"
"""On Apple's systems a member is named by this and a length, and opens with its real name."""


def member(name: bytes, content: bytes) -> bytes:
    header = MEMBER_HEADER.pack(name, b"0", b"0", b"0", b"644", b"%d" % len(content), b"`\n")
    return header.replace(b"\0", b" ") + content


def members(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield the position, the name and the content of each member."""
    position = len(ARCHIVE_MAGIC)
    while data.startswith(ARCHIVE_MAGIC) and position < len(data):
        name, *_, size, mark = MEMBER_HEADER.unpack_from(data, position)
        start = position + MEMBER_HEADER.size
        if mark != b"`\n" or not start <= (end := start + int(size)) <= len(data):
            raise LinkError("it is cut short or damaged")
        yield position, name.rstrip(), data[start:end]
        position = end + end % 2
