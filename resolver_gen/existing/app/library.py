"""Reads what one native library of an app is, and what it asks of the others."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Literal

from resolver_gen.existing.app.packages import AppFile
from resolver_gen.model.containers import CHUNK_BYTES
from resolver_gen.platforms.android import BY_ABI
from resolver_gen.platforms.java import JAVA_LIBRARIES
from resolver_gen.shim.record import MARK

if TYPE_CHECKING:
    from resolver_gen.existing.app.elf import Linkage

Kind = Literal["slim", "stock", "other"]
"""That of a runtime: ours, Google's own package, or one inside another product's library."""
STOCK_NAMES = (
    *JAVA_LIBRARIES, "libtensorflowlite_jni_stable.so", "libtensorflowlite_c.so",
    "libtensorflowlite.so",
)  # fmt: skip
_PRODUCTS = {
    r"libtask_\w+\.so": "the Task library",
    r"libmediapipe\w*\.so": "MediaPipe",
    r"lib(mlkit\w*|barhopper\w*|face_detector\w*_jni|language_id\w*_jni)\.so": "ML Kit",
    r"libtensorflowlite_jni_gms_client\.so": "Play services",
}
_PLUG_INS = re.compile(r"libtensorflowlite_(gpu|hexagon)\w*\.so")
_INTERPRETERS_MESSAGE = b"Didn't find op for builtin opcode"
_API_PREFIXES = (b"TfLite", b"LiteRt", b"6tflite")
_HEADERS_BYTES = 4096
_MOST_RECORD_BYTES = 2**18


@dataclass(frozen=True)
class NativeLibrary:
    """One native library of an app.

    `kind` is None if it is no runtime. `fault` says why the loader would refuse it.

    A slim one has its `record`, as the bytes that hold it. `linkage` is read only for a library
    that names TFLite's or LiteRT's API, and is None if it cannot be read.
    """

    label: str
    inner: str
    abi: str
    size: int
    kind: Kind | None = None
    product: str | None = None
    record: bytes = field(default=b"", repr=False)
    fault: str | None = None
    names_the_api: bool = False
    linkage: "Linkage | None" = None
    warnings: tuple[str, ...] = ()
    is_encrypted: bool = False

    @property
    def name(self) -> str:
        return self.label.rpartition("/")[2]


def read_library(file: AppFile) -> NativeLibrary:
    from resolver_gen.existing.app import elf  # It is slow to import.

    member = file.member
    with member.seekable() as stream:
        head = stream.read(_HEADERS_BYTES)
        marks = offsets_of((MARK + b"{", _INTERPRETERS_MESSAGE, *_API_PREFIXES), stream)
        stream.seek(marks.get(MARK + b"{", file.size))
        record = stream.read(_MOST_RECORD_BYTES).partition(b"\0")[0]
        product = next(
            (p for form, p in _PRODUCTS.items() if re.fullmatch(form, member.name)), None
        )
        has_interpreter = _INTERPRETERS_MESSAGE in marks and not _PLUG_INS.fullmatch(member.name)
        kind: Kind | None = (
            "slim"
            if record
            else "stock"
            if member.name in STOCK_NAMES
            else "other"
            if product or has_interpreter
            else None
        )
        names_the_api = any(prefix in marks for prefix in _API_PREFIXES)
        linkage = elf.read_linkage(stream) if names_the_api else None
        fault = elf.loading_fault(stream, file.size, file.abi) if kind else None
        if kind == "slim" and not fault:
            fault = elf.slim_fault(stream, linkage, record, file.abi)
    place = member.label, member.inner, file.abi, file.size
    return NativeLibrary(
        *place,
        kind,
        product,
        record and record + b"\0",
        fault,
        names_the_api,
        linkage,
        (*_page_warnings(file, head),),
    )


def offsets_of(needles: Iterable[bytes], stream: IO[bytes]) -> dict[bytes, int]:
    """Return the offset at which each needle first occurs in a seekable file."""
    wanted, found, window, position = [*needles], dict[bytes, int](), b"", 0
    overlap = max(map(len, wanted))
    stream.seek(0)
    while chunk := stream.read(CHUNK_BYTES):
        tail = window[-overlap:]
        position, window = position + len(window) - len(tail), tail + chunk
        found |= {
            n: position + at for n in wanted if n not in found and (at := window.find(n)) >= 0
        }
    return found


def zipped_size(stream: IO[bytes]) -> int:
    """Return the size that a zip file would hold, at the usual level of compression."""
    packer, size = zlib.compressobj(wbits=-zlib.MAX_WBITS), 0
    while chunk := stream.read(CHUNK_BYTES):
        size += len(packer.compress(chunk))
    return size + len(packer.flush())


def _page_warnings(file: AppFile, head: bytes) -> Iterable[str]:
    from resolver_gen.platforms.android.pages import page_objections  # It is slow to import.

    if platform := BY_ABI.get(file.abi):
        for cause in [*page_objections(head, platform.page_size)][:1]:
            yield f"16 KB devices would not load it: {cause}. Rebuild or update it"
        if (file.offset or 0) % platform.page_size:
            yield (
                "16 KB devices would not load it straight from the APK, where it is not aligned. "
                "Run `zipalign -P 16`, or use Android Gradle plugin 8.5.1"
            )
