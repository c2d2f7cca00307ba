"""PE: the DLLs of Windows, on x86-64. It is written from code that was compiled for Linux."""

from collections import Counter

from resolver_gen.link.atoms import Atom
from resolver_gen.link.check import Output
from resolver_gen.link.file_format import FileFormat
from resolver_gen.link.formats.pe.check import DllOutput
from resolver_gen.link.formats.pe.constants import DOS_MAGIC, Helper
from resolver_gen.link.formats.pe.reader import Dll
from resolver_gen.link.formats.pe.write.import_library import import_library
from resolver_gen.link.formats.pe.write.library import write_library
from resolver_gen.link.input.program import Program
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.result import Linked
from resolver_gen.link.write.kept import Kept


class Pe(FileFormat):
    name, title = "pe", "PE"
    helpers = (*Helper,)
    keeps_unwind_records = False

    def recognises(self, content: bytes) -> bool:
        return content.startswith(DOS_MAGIC)

    def read(self, content: bytes, base: int = 0) -> Dll:
        return Dll(content)

    def write(self, kept: Kept, options: LinkOptions) -> tuple[bytes, dict[Atom, int]]:
        return write_library(kept, options)

    def read_back(self, program: Program, options: LinkOptions, linked: Linked) -> Output:
        return DllOutput(program, options, linked)

    def import_library(self, content: bytes) -> bytes:
        dll = Dll(content)
        return import_library(dll.name, dll.exports.keys(), dll.data_exports)

    def bytes_by_part(self, content: bytes) -> Counter[str]:
        return Dll(content).bytes_by_part()


FILE_FORMAT = Pe()
