"""A toy file format: a library's memory and tables, pickled. FLAT_FAULT plants a wrong byte."""

import os
import pickle

from resolver_gen.link import Area, FileFormat
from resolver_gen.link.check import Output
from resolver_gen.link.library import WORD, Access, Library, Role, Section, Segment, pointer_to
from resolver_gen.link.write.memory import copy_and_patch, words_to_fill, write_chain
from resolver_gen.link.write.placement import place, runs_of

MAGIC = b"\0FLAT\0\0\0"
SEGMENTS = (
    (Access.READ, (Area.LSDA, Area.CONST, Area.TABLE, Area.UNWIND)),
    (Access.READ | Access.EXECUTE, (Area.CODE,)),
    (Access.READ | Access.WRITE, (Area.RELRO,)),
    (Access.READ | Access.WRITE, (Area.DATA, Area.BSS)),
)


class FlatLibrary(Library):
    def __init__(self, content):
        vars(self).update(pickle.loads(content.removeprefix(MAGIC)))

    def symbols(self):
        return []


class FlatOutput(Output):
    def __init__(self, linked):
        self.library, self.addresses = FlatLibrary(linked.content), linked.addresses

    def check_tables(self, frames):
        assert frames == self.library.frames


class Flat(FileFormat):
    name, title = "flat", "Flat"

    def recognises(self, content):
        return content.startswith(MAGIC)

    def read(self, content, base=0):
        return FlatLibrary(content)

    def read_back(self, program, options, linked):
        return FlatOutput(linked)

    def write(self, kept, options):
        addresses, segments, end = {}, [], 0
        for access, areas in SEGMENTS:
            start = end = end - end % options.page_size + options.page_size
            for area in areas:
                placed, end = place(kept, runs_of(kept, area), end)
                addresses |= placed
            segments.append(Segment(start, end, start, access))
        array = Section("init", end, end + WORD * len(kept.constructors), 1, Role.CONSTRUCTORS)
        memory, threads = bytearray(array.end), kept.thread_data
        memory += kept.program.image[threads.start : threads.start + threads.filled]
        copy_and_patch(kept, addresses, memory)
        pointers, relocations = words_to_fill(kept, addresses)
        write_chain(pointers, addresses[kept.chain_head], segments[2][:2], memory)
        for number, atom in enumerate(kept.constructors):
            relocations[array.start + WORD * number] = pointer_to(addresses[atom])
        exports = {name: addresses[atom] for name, atom in kept.exports.items()}
        memory[exports["TfLiteInterpreterInvoke"]] ^= "FLAT_FAULT" in os.environ
        tables = {
            "image": bytes(memory),
            "sections": {array.name: array},
            "segments": segments,
            "protected": [segments[2][:2]],
            "relocations": relocations,
            "imports": {each.name: each for each in sorted(kept.imports)},
            "exports": exports,
            "thread_data": threads._replace(start=array.end),
            "frames": {addresses[code]: addresses[record] for code, record in kept.frames},
        }
        return MAGIC + pickle.dumps(tables), addresses


FILE_FORMAT = Flat()
