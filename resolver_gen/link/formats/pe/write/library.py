"""Writes the live atoms as a DLL.

    .text      the code, and the veneers that probe the stack
    .thunks    a stub for each export, which enters it through the shim
    .rdata     the imports' words, the constants and the pointers, and the loader's tables
    .CRT       the constructors, which the shim's entry point calls
    .data      the variables

Every function that calls another keeps a frame pointer, so one unwind record serves nearly all.
"""

from collections import defaultdict
from collections.abc import Iterable

from resolver_gen.link.atoms import DISTANCE, Area, Atom, LinkError
from resolver_gen.link.formats.pe.constants import (
    FRAME_POINTER_RULES,
    IMAGE_BASE,
    IMPORT_DESCRIPTOR,
    IMPORT_PREFIX,
    PAGE,
    VERSION_1,
    WITH_HANDLER,
    Directory,
    Helper,
)
from resolver_gen.link.formats.pe.write.hazards import VENEER_SIZE, remove_hazards, veneer_count
from resolver_gen.link.formats.pe.write.headers import dll_file
from resolver_gen.link.formats.pe.write.tables import (
    export_table,
    function_table,
    import_table,
    relocation_table,
)
from resolver_gen.link.library import WORD
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.memory import copy_and_patch, words_to_fill
from resolver_gen.link.write.placement import Run, place, runs_of

_LEA_RAX, _JUMP = bytes.fromhex("488d05"), b"\xe9"
_WITHOUT_A_NAME = "libslim.dll"


def write_library(kept: Kept, options: LinkOptions) -> tuple[bytes, dict[Atom, int]]:
    if options.archive or kept.chain_head or kept.thread_data:
        raise LinkError("a DLL is no archive, and has no relocator or thread-local data")
    writer = _Writer(kept, options.soname or _WITHOUT_A_NAME)
    return writer.file(), writer.addresses


class _Writer:
    """Appends each part to the DLL's memory. What refers to a later part is filled in last."""

    def __init__(self, kept: Kept, name: str) -> None:
        self._kept, self._name, self._memory = kept, name, bytearray(PAGE)
        self._sections: dict[str, range] = {}
        self._directories: dict[Directory, range] = {}
        self._section_start = PAGE
        self.addresses: dict[Atom, int] = {}

    def file(self) -> bytes:
        kept, memory, image = self._kept, self._memory, self._kept.program.image
        functions = {
            a: image[a.start : a.end]
            for a in kept.atoms(Area.CODE)
            if a.start in kept.program.functions
        }
        self._place(runs_of(kept, Area.CODE), kept.program.arch.padding)
        veneers = self._append(
            bytes([kept.program.arch.padding])
            * VENEER_SIZE
            * sum(map(veneer_count, functions.values()))
        )
        self._end_section(".text")

        start = kept.program.symbol(Helper.START)
        entered = sorted({start, *(a for a in kept.exports.values() if a.area is Area.CODE)})
        stubs = {atom: self._add_stub(atom) for atom in entered}
        self._end_section(".thunks")

        import_words = self._add_read_only_data(stubs)
        rows = self._add_unwind_records()
        self._end_section(".rdata")
        constructors = self._append(bytes(WORD * (len(kept.constructors) + 1)))
        self._end_section(".CRT")
        self._place(runs_of(kept, Area.DATA) + runs_of(kept, Area.BSS))
        self._end_section(".data")
        self._directories[Directory.UNWINDING] = self._append(rows)
        self._end_section(".pdata")

        copy_and_patch(kept, self.addresses, memory)
        words = self._directories[Directory.IMPORT_ADDRESSES]
        memory[words.start : words.stop] = import_words
        self._remove_hazards(functions, veneers.start)
        pointers = words_to_fill(kept, self.addresses)[0]
        pointers |= {
            site: self.addresses[a]
            for site, a in zip(constructors[::WORD], kept.constructors, strict=False)
        }
        for site, target in pointers.items():
            memory[site : site + WORD] = (IMAGE_BASE + target).to_bytes(WORD, "little")
        self._directories[Directory.RELOCATIONS] = self._append(relocation_table(pointers))
        self._end_section(".reloc")
        return dll_file(memory, self._sections, self._directories, stubs[start])

    def _append(self, content: bytes, align: int = 1) -> range:
        self._memory += bytes(-len(self._memory) % align) + content
        return range(len(self._memory) - len(content), len(self._memory))

    def _aligned_end(self) -> int:
        return self._append(b"", WORD).start

    def _place(self, runs: Iterable[Run], padding: int = 0) -> None:
        addresses, end = place(self._kept, runs, len(self._memory))
        self.addresses |= addresses
        self._append(bytes([padding]) * (end - len(self._memory)))

    def _end_section(self, name: str) -> None:
        self._sections[name] = range(self._section_start, len(self._memory))
        self._section_start = self._append(b"", PAGE).start

    def _address(self, helper: Helper) -> int:
        atom = self._kept.program.symbol(helper)
        return self.addresses[atom] + self._kept.program.address(helper) - atom.start

    def _add_stub(self, function: Atom) -> int:
        start = len(self._memory)
        for opcode, target in (
            (_LEA_RAX, self.addresses[function]),
            (_JUMP, self._address(Helper.ENTER)),
        ):
            end = self._append(opcode).stop + DISTANCE.size
            self._append(DISTANCE.pack(target - end))
        return start

    def _add_read_only_data(self, stubs: dict[Atom, int]) -> bytes:
        """Return what the imports' words hold in the file."""
        kept, names = self._kept, self._place_imports()
        words = self._directories[Directory.IMPORT_ADDRESSES]
        for area in (Area.CONST, Area.TABLE, Area.RELRO):
            self._place(runs_of(kept, area, without=self.addresses))
        table, import_words = import_table(self._aligned_end(), words.start, names)
        self._directories[Directory.IMPORTS] = self._append(table)[
            : IMPORT_DESCRIPTOR.size * (len(names) + 1)
        ]
        exports = {
            name: stubs.get(atom) or self.addresses[atom] for name, atom in kept.exports.items()
        }
        self._directories[Directory.EXPORTS] = self._append(
            export_table(self._aligned_end(), self._name, exports)
        )
        return import_words

    def _place_imports(self) -> dict[str, list[str]]:
        """Gather the words that the loader fills with imports. Return their names, by DLL."""
        slots: dict[str, list[tuple[str, Atom]]] = defaultdict(list)
        for atom, (_, symbol, addend) in self._kept.relocations.values():
            if not symbol:
                continue
            if not symbol.name.startswith(IMPORT_PREFIX) or not symbol.library:
                raise LinkError(f"it imports {symbol.name}, which Windows is not known to have")
            if addend or atom.size != WORD:
                raise LinkError(f"its data points at {symbol.name}")
            slots[symbol.library].append((symbol.name.removeprefix(IMPORT_PREFIX), atom))
        start, names = len(self._memory), {}
        for library in sorted(slots):
            names[library] = [name for name, _ in sorted(slots[library])]
            for _, atom in sorted(slots[library]):
                self.addresses[atom] = self._append(bytes(WORD)).start
            self._append(bytes(WORD))
        self._directories[Directory.IMPORT_ADDRESSES] = range(start, len(self._memory))
        return names

    def _add_unwind_records(self) -> bytes:
        """Return the table that gives each function one."""
        usual = self._append(bytes([VERSION_1]) + FRAME_POINTER_RULES, 4)
        handler = self._address(Helper.HANDLER).to_bytes(4, "little")
        handling = self._append(bytes([WITH_HANDLER]) + FRAME_POINTER_RULES + handler, 4)
        records = {
            Helper.ENTER: self._address(Helper.ENTER_UNWIND),
            Helper.CALL_OUT: handling.start,
        }
        others = (
            (
                self._address(name),
                self._address(name) + self._kept.program.symbol(name).size,
                record,
            )
            for name, record in records.items()
        )
        return function_table(self._sections[".text"], usual.start, others)

    def _remove_hazards(self, functions: dict[Atom, bytes], veneer: int) -> None:
        cookie = self._address(Helper.COOKIE)
        for atom, code in functions.items():
            try:
                veneer = remove_hazards(self._memory, self.addresses[atom], code, cookie, veneer)
            except LinkError as error:
                raise LinkError(f"{error} (in {self._kept.program.name(atom)})") from None
