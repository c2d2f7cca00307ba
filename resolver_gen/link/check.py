"""Reads a linked library afresh and holds it against the original.

Every address in it is decoded, from the file and with no help from the writer. Each must lead to
the same atom and offset as in the original, to that atom's twin, or to the stub of a declared cut.
Every other byte must be unchanged. This covers the code that no run of a model reaches.
"""

import struct

from resolver_gen.link.atoms import KEEPS, POINTER, Area, Atom, LinkError, Ref
from resolver_gen.link.elf import Relocation
from resolver_gen.link.input.program import Program
from resolver_gen.link.input.shared_object import SharedObject
from resolver_gen.link.linker import Linked


def check_structure(program: Program, linked: Linked) -> int:
    """Raise `LinkError` at the first difference. Give the number of references checked."""
    output = SharedObject(linked.content)
    frames = {}
    relocated: dict[int, Relocation] = {}
    count = 0
    for atom, address in linked.addresses.items():
        if atom.area is Area.BSS:
            continue
        shift = address - atom.start
        expected = bytearray(program.image[atom.start : atom.end])
        for site, relocation in program.relocations(atom.start, atom.end):
            relocated[site + shift] = relocation
        for ref in program.references(atom):
            target = _destination(linked, atom, ref)
            if ref.form is KEEPS:
                frames[address] = target
                continue
            if ref.form is POINTER:
                relocated[ref.site + shift] = Relocation(
                    program.arch.relocations.relative, None, target
                )
            found = output.image[ref.site + shift : ref.site + shift + ref.form.size]
            field = slice(ref.site - atom.start, ref.site - atom.start + ref.form.size)
            if not _leads_to(ref, found, expected[field], shift, target):
                raise _mismatch(f"{ref.form.name} at +{field.start:#x} in {program.name(atom)}")
            expected[field] = found
            count += 1
        if output.image[address : address + atom.size] != expected:
            raise _mismatch(f"content of {program.name(atom)}")
    array = output.sections[".init_array"].start
    for index, constructor in enumerate(linked.marks.constructors):
        pointer = Relocation(program.arch.relocations.relative, None, linked.addresses[constructor])
        relocated[array + 8 * index] = pointer
    _check_relocations(program, output, relocated)
    if _search_table(output) != sorted(frames.items()):
        raise _mismatch("unwind search table")
    if output.exports != {name: linked.addresses[atom] for name, atom in linked.exports.items()}:
        raise _mismatch("export table")
    return count + len(frames)


def _mismatch(what: str) -> LinkError:
    return LinkError(f"the relinked library differs from the original: {what}")


def _destination(linked: Linked, atom: Atom, ref: Ref) -> int:
    if cut := linked.marks.cut_of(atom, ref):
        return linked.addresses[linked.stubs[cut]]
    return linked.addresses[linked.twins.get(ref.atom, ref.atom)] + ref.target - ref.atom.start


def _leads_to(ref: Ref, found: bytes, original: bytearray, shift: int, target: int) -> bool:
    """Whether a field holds the target, with the rest of its instruction unchanged."""
    form = ref.form
    new, old = int.from_bytes(found, "little"), int.from_bytes(original, "little")
    same_instruction = form.encode(new, 0, 0) == form.encode(old, 0, 0)
    return same_instruction and form.decode(new, ref.base + shift) == target & form.mask


def _check_relocations(
    program: Program, output: SharedObject, expected: dict[int, Relocation]
) -> None:
    types = program.arch.relocations
    for site in expected.keys() | output.relocations.keys():
        wanted = expected.get(site)
        if wanted and wanted.type == types.jump_slot:
            wanted = wanted._replace(type=types.global_data)
        if output.relocations.get(site) != wanted:
            raise _mismatch(f"relocation at {site:#x}")


def _search_table(output: SharedObject) -> list[tuple[int, int]]:
    table = output.sections[".eh_frame_hdr"]
    frames, count = struct.unpack_from("<iI", output.image, table.start + 4)
    if table.start + 4 + frames != output.sections[".eh_frame"].start:
        return []
    rows = struct.iter_unpack("<2i", output.image[table.start + 12 :][: 8 * count])
    return [(table.start + function, table.start + entry) for function, entry in rows]
