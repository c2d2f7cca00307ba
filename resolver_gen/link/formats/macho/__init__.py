"""Mach-O: the dylibs and static archives of Apple's systems, on arm64."""

from collections import Counter
from collections.abc import Mapping, Sequence

from resolver_gen.link.ar import ARCHIVE_MAGIC, BSD_LONG_NAME
from resolver_gen.link.atoms import Atom
from resolver_gen.link.check import Output
from resolver_gen.link.file_format import FileFormat
from resolver_gen.link.formats.macho.check import MachOOutput
from resolver_gen.link.formats.macho.constants import MAGIC, MH_OBJECT
from resolver_gen.link.formats.macho.read.dylib import Dylib
from resolver_gen.link.formats.macho.read.sizes import bytes_by_part
from resolver_gen.link.formats.macho.static.wrap import StaticLink
from resolver_gen.link.formats.macho.write.archive import write_archive
from resolver_gen.link.formats.macho.write.debug_file import debug_file
from resolver_gen.link.formats.macho.write.library import write_library
from resolver_gen.link.input.program import Program
from resolver_gen.link.options import LinkOptions, Source
from resolver_gen.link.result import Linked
from resolver_gen.link.write.kept import Kept

_FILE_TYPE = slice(12, 16)


class MachO(FileFormat):
    name, title = "macho", "Mach-O"

    def recognises(self, content: bytes) -> bool:
        return content.startswith((MAGIC, ARCHIVE_MAGIC + BSD_LONG_NAME))

    def read(self, content: bytes, base: int = 0) -> Dylib:
        return Dylib(content, base)

    def write(self, kept: Kept, options: LinkOptions) -> tuple[bytes, dict[Atom, int]]:
        return (write_archive if options.archive else write_library)(kept, options)

    def read_back(self, program: Program, options: LinkOptions, linked: Linked) -> Output:
        return MachOOutput(program, options, linked)

    def is_archive(self, content: bytes) -> bool:
        """A framework's binary counts too. It is the object of an archive, alone."""
        is_object = content[_FILE_TYPE] == MH_OBJECT.to_bytes(4, "little")
        return content.startswith(ARCHIVE_MAGIC) or is_object

    def link_archive(
        self,
        content: bytes,
        page_size: int,
        sources: Mapping[str, Source],
        libraries: Sequence[str],
        soname: str,
    ) -> bytes:
        return StaticLink(content, page_size, sources, soname).content

    def debug_file(self, linked: Linked) -> bytes:
        return debug_file(linked)

    def bytes_by_part(self, content: bytes) -> Counter[str]:
        return bytes_by_part(content)


FILE_FORMAT = MachO()
