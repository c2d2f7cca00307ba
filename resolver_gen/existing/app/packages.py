"""Walks the native libraries, the classes and the manifests of an app, one file at a time."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Literal
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from resolver_gen.errors import ZIP_ERRORS, InputError
from resolver_gen.model.containers import MOST_MEMBERS, Member, PastLimitsError
from resolver_gen.model.exclusions import Exclusions
from resolver_gen.model.sources import is_ios_app
from resolver_gen.text import printable

Role = Literal["library", "classes", "manifest"]
# An app bundle has a folder for each module, and a zip of a folder has that folder.
_ROLES: dict[Role, re.Pattern[str]] = {
    "library": re.compile(r"(?!assets/|res/)(?:[^/]+/)?(?:lib|jni)/(?P<abi>[^/]+)/[^/]+\.so"),
    "classes": re.compile(r"(?:[^/]+/dex/)?classes\d*\.dex|classes\.jar"),
    "manifest": re.compile(r"(?:base/manifest/)?AndroidManifest\.xml"),
}
_LOCAL_HEADER = struct.Struct("<26x2H")
"""It ends in the lengths of the name and of the extra field, which the data follows."""


@dataclass(frozen=True)
class AppFile:
    """A library, a file of classes or a manifest in an app.

    `offset` is where a library lies in an APK that stores it, to be loaded from there.
    """

    member: Member
    role: Role
    size: int
    abi: str = ""
    offset: int | None = None


@contextmanager
def opened(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            if len(archive.infolist()) > MOST_MEMBERS:
                raise PastLimitsError
            yield archive
    except PastLimitsError as error:
        raise InputError(f"{printable(path)}: {error}") from None
    except (*ZIP_ERRORS, struct.error) as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(
                f"{printable(path)}: cannot read it: {cause}. Check the path."
            ) from None
        raise InputError(
            f"{printable(path)}: the zip archive cannot be read: {printable(error)}. "
            "Download or build it again."
        ) from None


@contextmanager
def app_files(path: Path, exclusions: Exclusions) -> Iterator[Iterator[AppFile]]:
    """Open an app, and iterate over its files for Android.

    Each can be read until the next is asked for. Damage on the way is an `InputError`.
    """
    if is_ios_app(path):
        yield iter(())
        return
    with opened(path) as archive, path.open("rb") as file:
        yield _files(Member.on_disk(path), archive, file, exclusions)


def _files(
    package: Member, archive: ZipFile, file: IO[bytes], exclusions: Exclusions
) -> Iterator[AppFile]:
    entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
    package.allowance.spend(sum(entry.file_size for entry in entries))
    is_a_set = not any(_ROLES["manifest"].fullmatch(entry.filename) for entry in entries)
    for entry in entries:
        places = {
            role: place
            for role, form in _ROLES.items()
            if (place := form.fullmatch(entry.filename))
        }
        is_split = is_a_set and entry.filename.lower().endswith(".apk")
        if not places and not is_split:
            continue
        member = package.child(entry.filename, partial(archive.open, entry))
        if exclusions.leaves_out(member.label, member.inner):
            continue
        if is_split:
            with member.seekable() as copy, ZipFile(copy) as split:
                yield from _files(member, split, copy, exclusions)
        elif "library" in places:
            is_loaded_in_place = package.suffix == ".apk" and entry.compress_type == ZIP_STORED
            offset = _data_offset(file, entry) if is_loaded_in_place else None
            yield AppFile(member, "library", entry.file_size, places["library"]["abi"], offset)
        else:
            yield AppFile(member, next(iter(places)), entry.file_size)


def _data_offset(file: IO[bytes], entry: ZipInfo) -> int:
    file.seek(entry.header_offset)
    lengths: tuple[int, ...] = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    return file.tell() + sum(lengths)
