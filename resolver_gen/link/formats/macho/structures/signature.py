"""Makes an ad-hoc signature: a hash of each page, with no key. Apple silicon runs nothing without.

It is marked as a linker's, so `strip` and `install_name_tool` renew it and `codesign` replaces it.
"""

import hashlib

from resolver_gen.link.formats.macho.constants import (
    CODE_DIRECTORY,
    DIRECTORY_MAGIC,
    SIGNATURE_HEADER,
    SIGNATURE_MAGIC,
    SIGNED_PAGE_BITS,
)

SIGNATURE_ALIGN = 16
_VERSION_WITH_CODE_SEGMENT = 0x20400
_CS_ADHOC, _CS_LINKER_SIGNED = 0x2, 0x20000
_CODE_DIRECTORY_SLOT, _SHA256, _HASH_SIZE = 0, 2, 32
_PAGE = 1 << SIGNED_PAGE_BITS


def _name_field(identifier: str) -> bytes:
    name = identifier.encode("latin-1") + b"\0"
    return name + bytes(
        -(SIGNATURE_HEADER.size + CODE_DIRECTORY.size + len(name)) % SIGNATURE_ALIGN
    )


def signature_size(signed_size: int, identifier: str) -> int:
    fixed = SIGNATURE_HEADER.size + CODE_DIRECTORY.size + len(_name_field(identifier))
    return fixed + _HASH_SIZE * len(range(0, signed_size, _PAGE))


def signature(content: bytes, identifier: str, code_size: int) -> bytes:
    """Sign all of a file that comes before its signature. `code_size` is that of `__TEXT`."""
    pages = (content[start : start + _PAGE] for start in range(0, len(content), _PAGE))
    hashes = [hashlib.sha256(page).digest() for page in pages]
    name, size = _name_field(identifier), signature_size(len(content), identifier)
    directory = CODE_DIRECTORY.pack(
        *(DIRECTORY_MAGIC, size - SIGNATURE_HEADER.size, _VERSION_WITH_CODE_SEGMENT),
        _CS_ADHOC | _CS_LINKER_SIGNED,
        *(CODE_DIRECTORY.size + len(name), CODE_DIRECTORY.size, 0, len(hashes), len(content)),
        *(_HASH_SIZE, _SHA256, 0, SIGNED_PAGE_BITS),
        *(0, 0, 0, 0, 0),
        *(0, code_size, 0),
    )
    header = SIGNATURE_HEADER.pack(
        SIGNATURE_MAGIC, size, 1, _CODE_DIRECTORY_SLOT, SIGNATURE_HEADER.size
    )
    return b"".join([header, directory, name, *hashes])
