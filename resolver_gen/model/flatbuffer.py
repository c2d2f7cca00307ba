"""Reads a flatbuffer in place, with no check of its offsets."""

import mmap
import struct

Bytes = bytes | mmap.mmap | memoryview


class Table:
    """A table in a flatbuffer. A field is named by its position in the schema."""

    def __init__(self, data: Bytes, link: int = 0) -> None:
        self.data = data
        self.at = link + self.read("I", link)
        self.vtable = self.at - self.read("i", self.at)

    def read(self, code: str, at: int) -> int:
        return int(struct.unpack_from("<" + code, self.data, at)[0])

    def find(self, field: int) -> int:
        known = 4 + 2 * field < self.read("H", self.vtable)
        offset = self.read("H", self.vtable + 4 + 2 * field) if known else 0
        return offset and self.at + offset

    def number(self, field: int, code: str, default: int = 0) -> int:
        return self.read(code, at) if (at := self.find(field)) else default

    def vector(self, field: int, width: int = 4) -> range:
        if not (at := self.find(field)):
            return range(0)
        at += self.read("I", at)
        return range(at + 4, at + 4 + width * self.read("I", at), width)

    def integers(self, field: int) -> list[int]:
        return [self.read("i", at) for at in self.vector(field)]

    def text(self, field: int) -> str:
        span = self.vector(field, 1)
        return str(self.data[span.start : span.stop], "utf-8", "replace")

    def tables(self, field: int) -> list["Table"]:
        return [Table(self.data, at) for at in self.vector(field)]
