"""Finds the runtimes in an iOS app. They are linked into its executables, which have no symbols."""

import plistlib
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from mmap import mmap
from pathlib import Path
from typing import Any

from resolver_gen.errors import ZIP_ERRORS
from resolver_gen.existing.app.library import NativeLibrary
from resolver_gen.existing.app.packages import opened
from resolver_gen.link.formats.macho.constants import (
    COMMAND_HEADER,
    CPU_TYPE_ARM64,
    FAT_ENTRY,
    FAT_HEADER,
    FAT_MAGIC,
    FILE_HEADER,
    MAGIC,
    SEGMENT,
    Command,
)
from resolver_gen.model.containers import Member
from resolver_gen.model.exclusions import Exclusions
from resolver_gen.platforms.ios import FRAMEWORK, PLATFORM
from resolver_gen.shim.record import STORED_RECORD

_ABI = "arm64"
_MAIN_INFO = re.compile(r"((Payload/)?[^/]+\.app/)?Info\.plist")
_BESIDE_THE_APP = ("SwiftSupport/", "Symbols/", "__MACOSX/")
_IN_EVERY_INTERPRETER = re.compile(rb"for builtin opcode '%s' version '%d'\. An older version")
# Each of Google's delegates has a private copy of the interpreter's code, and runs no model on it.
_DELEGATES = (b"TfLiteCoreMlDelegate", b"TfLiteMetalDelegate")
_DART_CODE, _FIRST_LOOKUP = "App.framework/App", b"TfLiteInterpreterCreate"
_MOST_INFO_BYTES, _MOST_SLICES = 5_000_000, 16


class IosApp:
    """`lookups_fail` if its Dart code looks TFLite's functions up, and no executable names them."""

    def __init__(self, path: Path, exclusions: Exclusions) -> None:
        self.runtimes: list[NativeLibrary] = []
        self.info: dict[str, Any] = {}
        self._looks_up = self._has_names = False
        for member, inner in _members(path):
            if not exclusions.leaves_out(member.label, member.inner):
                with suppress(*ZIP_ERRORS):  # The search for models has reported it.
                    self._read(member, inner)
        self.lookups_fail = self._looks_up and not self._has_names

    def _read(self, member: Member, inner: str) -> None:
        with member.open() as stream:
            if _MAIN_INFO.fullmatch(inner):
                self.info = _properties(stream.read(_MOST_INFO_BYTES))
                return
            if stream.read(len(MAGIC)) not in (MAGIC, FAT_MAGIC):
                return
        with member.mapped() as content:
            if inner.endswith(_DART_CODE):
                self._looks_up = content.find(_FIRST_LOOKUP) >= 0
            else:
                self._has_names |= content.find(b"_" + _FIRST_LOOKUP + b"\0") >= 0
                self.runtimes += _runtimes(member, content)


def _members(path: Path) -> Iterator[tuple[Member, str]]:
    """Yield each file, with its path in the folder or in the archive."""
    if path.is_dir():
        for file in sorted(filter(Path.is_file, path.rglob("*"))):
            inner = file.relative_to(path).as_posix()
            yield Member.on_disk(file, inner), inner
        return
    with opened(path) as archive:
        package, entries = Member.on_disk(path), archive.infolist()
        package.allowance.spend(sum(entry.file_size for entry in entries))
        for entry in sorted(entries, key=lambda entry: entry.filename):
            if not entry.is_dir() and not entry.filename.startswith(_BESIDE_THE_APP):
                yield package.child(entry.filename, partial(archive.open, entry)), entry.filename


def _properties(content: bytes) -> dict[str, Any]:
    with suppress(Exception):  # Its readers raise many kinds. The properties only give warnings.
        return dict(plistlib.loads(content))
    return {}


def _runtimes(member: Member, content: mmap) -> Iterator[NativeLibrary]:
    found = partial(NativeLibrary, member.label, member.inner, _ABI, len(content))
    try:
        start, end, is_encrypted = _arm64_part(content)
    except (struct.error, ValueError):
        yield found("other", fault="it is cut short or damaged")
        return
    if is_encrypted:
        yield found("other", is_encrypted=True)
        return
    records = [each[0] for each in STORED_RECORD.finditer(content, start, end)]
    for record in records:
        is_for_ios = f'"platform":"{PLATFORM.name}"'.encode() in record
        fault = None if is_for_ios else "its slim runtime was not built with --target ios"
        yield found("slim", record=record, fault=fault)
    copies = len(_IN_EVERY_INTERPRETER.findall(content, start, end))
    delegates = sum(content.find(name, start, end) >= 0 for name in _DELEGATES)
    # A linker merges the equal strings of stock's code, but not ours.
    if copies > len(records) + bool(records and delegates):
        yield found("stock" if member.name == FRAMEWORK else "other")


def _arm64_part(content: mmap) -> tuple[int, int, bool]:
    """Return the range of the file that is for arm64, and whether the App Store encrypted it."""
    start, end = 0, len(content)
    magic, count = FAT_HEADER.unpack_from(content)
    if magic == FAT_MAGIC:  # A Java class opens alike, and has its version where the count is.
        size = FAT_ENTRY.size * count * (count < _MOST_SLICES)
        rows = content[FAT_HEADER.size : FAT_HEADER.size + size]
        ranges = {cpu: (at, at + size) for cpu, _, at, size, _ in FAT_ENTRY.iter_unpack(rows)}
        if CPU_TYPE_ARM64 not in ranges:
            return 0, 0, False
        start, end = ranges[CPU_TYPE_ARM64]
    position, is_encrypted = start + FILE_HEADER.size, False
    for _ in range(FILE_HEADER.unpack_from(content, start)[4]):
        kind, size = COMMAND_HEADER.unpack_from(content, position)
        body, position = position + COMMAND_HEADER.size, position + size
        if kind == Command.SEGMENT_64:
            end = max(end, start + sum(SEGMENT.unpack_from(content, body)[3:5]))
        elif kind == Command.ENCRYPTION_INFO_64:
            is_encrypted = bool(*struct.unpack_from("<8xI", content, body))
        if size < COMMAND_HEADER.size or end > len(content):
            raise ValueError("a load command leads outside the file")
    return start, end, is_encrypted
