"""A library's build ID. It is a hash of the loaded sections, so it still holds after `strip`."""

import hashlib
from collections.abc import Iterable

ID_BYTES = 20


def build_id(sections: Iterable[tuple[int, bytes]]) -> bytes:
    """Return the address and the content of each that has bytes in the file, but for
    the ID's own.
    """
    digest = hashlib.sha256()
    for address, content in sorted(sections):
        digest.update(address.to_bytes(8, "little") + content)
    return digest.digest()[:ID_BYTES]
