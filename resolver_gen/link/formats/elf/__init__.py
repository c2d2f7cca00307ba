"""ELF: the shared libraries and static archives of Linux and Android."""

from collections import Counter
from collections.abc import Mapping, Sequence

from resolver_gen.link.ar import ARCHIVE_MAGIC, BSD_LONG_NAME
from resolver_gen.link.atoms import Atom
from resolver_gen.link.check import Output
from resolver_gen.link.file_format import FileFormat
from resolver_gen.link.formats.elf.check import ArchiveOutput, LibraryOutput
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.link.formats.elf.sizes import bytes_by_part
from resolver_gen.link.formats.elf.static.wrap import wrap
from resolver_gen.link.formats.elf.structures.tables import Interface
from resolver_gen.link.formats.elf.write.archive import write_archive
from resolver_gen.link.formats.elf.write.debug_file import debug_file
from resolver_gen.link.formats.elf.write.library import write_library
from resolver_gen.link.input.program import Program
from resolver_gen.link.options import LinkOptions, Source
from resolver_gen.link.result import Linked
from resolver_gen.link.write.kept import Kept


class Elf(FileFormat):
    name, title = "elf", "ELF"

    def recognises(self, content: bytes) -> bool:
        is_bsd_archive = content.startswith(ARCHIVE_MAGIC + BSD_LONG_NAME)
        return content.startswith((b"\x7fELF", ARCHIVE_MAGIC)) and not is_bsd_archive

    def read(self, content: bytes, base: int = 0) -> SharedObject:
        return SharedObject(content, base)

    def write(self, kept: Kept, options: LinkOptions) -> tuple[bytes, dict[Atom, int]]:
        if options.archive:
            return write_archive(kept)
        interface = Interface(
            kept.imports, kept.exports, kept.needed, options.soname, options.export_version
        )
        return write_library(kept, interface, options.page_size)

    def read_back(self, program: Program, options: LinkOptions, linked: Linked) -> Output:
        return (ArchiveOutput if options.archive else LibraryOutput)(program, options, linked)

    def is_archive(self, content: bytes) -> bool:
        return content.startswith(ARCHIVE_MAGIC)

    def link_archive(
        self,
        content: bytes,
        page_size: int,
        sources: Mapping[str, Source],
        libraries: Sequence[str],
        soname: str,
    ) -> bytes:
        return wrap(content, page_size, sources, libraries, soname)

    def debug_file(self, linked: Linked) -> bytes:
        return debug_file(linked)

    def bytes_by_part(self, content: bytes) -> Counter[str]:
        return bytes_by_part(content)


FILE_FORMAT = Elf()
