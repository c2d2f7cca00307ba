"""What the linker asks of a file format. Each format implements it in a folder of `formats/`."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence

from resolver_gen.link.atoms import Atom, LinkError
from resolver_gen.link.check import Output
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import Library
from resolver_gen.link.options import LinkOptions, Source
from resolver_gen.link.result import Linked
from resolver_gen.link.write.kept import Kept


class FileFormat(ABC):
    name: str
    title: str
    """The name in messages."""
    helpers: tuple[str, ...] = ()
    """The symbols of the shim that its own stubs and tables refer to."""
    keeps_unwind_records = True
    """If not, it describes every frame without the input's records."""

    @abstractmethod
    def recognises(self, content: bytes) -> bool:
        """Say, from its first bytes, whether a file is a library or an archive of this format."""

    @abstractmethod
    def read(self, content: bytes, base: int = 0) -> Library:
        """Read a shared library as if it were loaded at `base`."""

    @abstractmethod
    def write(self, kept: Kept, options: LinkOptions) -> tuple[bytes, dict[Atom, int]]:
        """Return the file, and the new address of each atom."""

    @abstractmethod
    def read_back(self, program: Program, options: LinkOptions, linked: Linked) -> Output:
        """Read what `write` made, for the structural check."""

    def is_archive(self, content: bytes) -> bool:
        return False

    def link_archive(
        self,
        content: bytes,
        page_size: int,
        sources: Mapping[str, Source],
        libraries: Sequence[str],
        soname: str,
    ) -> bytes:
        """Link an archive alone into a shared library, which can be measured and run."""
        raise LinkError(f"{self.title} has no archives")

    def import_library(self, content: bytes) -> bytes:
        """Return the file by which a linker knows a shared library's exports."""
        raise LinkError(f"{self.title} has no import libraries")

    def debug_file(self, linked: Linked) -> bytes:
        raise LinkError(f"{self.title} has no debug files")

    def bytes_by_part(self, content: bytes) -> Counter[str]:
        """Count a shared library's code, data and the like. The rest is tables and padding."""
        return Counter()
