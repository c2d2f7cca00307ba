"""Checks the signature as the kernel will: it must cover the whole file, page by page."""

import hashlib

from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.formats.macho.constants import (
    CODE_DIRECTORY,
    DIRECTORY_MAGIC,
    SIGNATURE_HEADER,
    SIGNATURE_MAGIC,
    Command,
)
from resolver_gen.link.formats.macho.read.commands import MachOFile


def check_signature(file: MachOFile) -> None:
    (signature,) = file.ranges(Command.CODE_SIGNATURE)
    magic, size, _, _, offset = SIGNATURE_HEADER.unpack_from(signature)
    own_magic, _, _, _, hashes, _, _, count, limit, _, _, _, page_bits, *_ = (
        CODE_DIRECTORY.unpack_from(signature, offset)
    )
    signed, page = file.data[:limit], 1 << page_bits
    wanted = [hashlib.sha256(signed[at : at + page]).digest() for at in range(0, limit, page)]
    if (
        (magic, own_magic, size, count)
        != (SIGNATURE_MAGIC, DIRECTORY_MAGIC, len(signature), len(wanted))
        or file.data[limit:] != signature
        or signature[offset + hashes :] != b"".join(wanted)
    ):
        raise Mismatch("signature")
