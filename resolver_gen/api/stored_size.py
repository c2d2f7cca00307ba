"""Says where the bytes of a finished C library or archive go. That needs no model and no link."""

from collections import Counter

from resolver_gen.errors import InputError
from resolver_gen.existing.c_library import CLibrary
from resolver_gen.link import LinkError
from resolver_gen.litert.linker import loadable
from resolver_gen.platforms import platforms
from resolver_gen.text import printable


def bytes_by_part(library: CLibrary) -> Counter[str]:
    """Count a library's bytes by what they are for.

    An archive counts as it would in a shared library.
    """
    platform = platforms()[library.record.platform]
    try:
        content = loadable(library.content, platform)
        counts = platform.linker_format.bytes_by_part(content)
    except LinkError:
        raise InputError(f"{printable(library.path)}: it is damaged. Regenerate it.") from None
    counts[f"{platform.linker_format.title} tables and padding"] = len(content) - counts.total()
    return counts
