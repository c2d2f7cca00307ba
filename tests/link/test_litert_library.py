"""The linker on the official libraries of both architectures: its traps, and its own check."""

import re
import struct
from dataclasses import replace
from functools import cache
from io import BytesIO
from itertools import pairwise

import pytest
from elftools.elf.elffile import ELFFile
from support.bench import Bench, workload_of
from support.machines import HOST, emulator, release_for
from support.tiny import PAGE_SIZE, each_machine, link
from zoo import APPS, Graph, layers

from resolver_gen import UnsupportedError
from resolver_gen.backends.python.api import python_api
from resolver_gen.link import Cut, LinkOptions, Program, UncheckedLink, read_binary
from resolver_gen.link.arch import aarch64
from resolver_gen.link.atoms import INDIRECT, KEEPS, POINTER, Area, LinkError
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.link.passes.constructors import Constructors
from resolver_gen.litert.linker import Linker


@cache
def linked_for(machine, app="cnn_float", **options):
    workload = workload_of(APPS[app](), release=release_for(machine), **options)
    return workload.linker.binary, workload.link(python_api()).linked


def detection_with_a_number_as_text():
    """FlexBuffers parses the text with a locale that a static constructor makes."""
    g = Graph()
    boxes, scores = g.input("float32", [1, 6, 4]), g.input("float32", [1, 6, 3])
    return g.build(layers.detect(g, boxes, scores, nms_iou_threshold="0.5"))


def kept(machine, **options):
    program, linked = linked_for(machine, **options)
    return " ".join(program.name(atom) for atom in linked.addresses if atom.area is Area.CODE)


@pytest.mark.slow
@each_machine
def test_what_is_kept_and_what_is_removed(machine):
    names = kept(machine)
    assert all(
        name in names for name in ("4conv9EvalFloat", "xnn_f32_gemm_minmax", "xnn_f32_dwconv")
    )
    assert not [
        name
        for name in (
            "Register_LSTM",
            "protobuf",
            "4conv13EvalQuantized",
            "xnn_qs8_qc8w_gemm",
            "xnn_f16_gemm",
        )
        if name in names
    ]
    assert "xnn_" not in kept(machine, xnnpack=False)
    assert "xnn_qs8_qc8w_gemm" in kept(machine, keep_all_types=True)


@each_machine
def test_constructors_imports_and_data_are_collected(machine):
    program, linked = linked_for(machine)
    stock, output = program.library, SharedObject(linked.content)
    assert len(linked.marks.constructors) <= 2 < len(program.constructors())
    assert len(output.relocations) < len(stock.relocations) / 3
    for name in (".rodata", ".data", ".gcc_except_table", ".eh_frame"):
        sizes = [
            library.sections[name].end - library.sections[name].start for library in (output, stock)
        ]
        assert sizes[0] < sizes[1] / 2


@pytest.mark.slow
@each_machine
def test_the_check_finds_each_constructor_that_is_wrongly_dropped(machine, monkeypatch):
    workload = workload_of(detection_with_a_number_as_text(), release=release_for(machine))
    binary, linked = workload.linker.binary, workload.link(python_api()).linked
    assert "_GLOBAL__sub_I_util.cpp" in map(binary.name, linked.marks.constructors)
    needed_by, spec = Constructors.needed_by, workload.library_spec(python_api())
    for lost in linked.marks.constructors:
        monkeypatch.setattr(
            Constructors,
            "needed_by",
            lambda *given, lost=lost: [atom for atom in needed_by(*given) if atom != lost],
        )
        with pytest.raises(UnsupportedError, match=f"{binary.name(lost)} is dropped, but may"):
            Linker.link(workload.linker, spec).verify()


@each_machine
@pytest.mark.slow
@pytest.mark.matrix
def test_an_option_that_is_stored_as_text_gives_stock_s_outputs(machine, tmp_path):
    command = None if machine == HOST else emulator(machine)
    with Bench(tmp_path, release_for(machine), command) as bench:
        bench.compare_once(detection_with_a_number_as_text(), xnnpack=False)


@each_machine
def test_without_other_sources_imports_keep_their_versions(machine):
    program, _, linked = interpreter_alone(machine)
    imports = [
        {r.symbol for r in library.relocations.values()}
        for library in (SharedObject(linked.content), program.library)
    ]
    assert {symbol.name for symbol in imports[0] - imports[1]} <= {"abort"}
    assert any(symbol and symbol.version.startswith("GLIBC_") for symbol in imports[0])


@each_machine
def test_only_functions_whose_address_is_never_taken_are_folded(machine):
    _, linked = linked_for(machine)
    taken = {
        ref.atom
        for atom in linked.addresses
        if atom.area in (Area.CODE, Area.RELRO, Area.DATA)
        for ref in linked.program.references(atom)
        if not ref.encoding.branch and ref not in linked.marks.cuts.get(atom, ())
    }
    assert len(linked.twins) > 50
    assert taken.isdisjoint(linked.twins)


@pytest.mark.parametrize(
    ("machine", "page"), [("x86_64", 4096), *(("aarch64", k << 10) for k in (4, 16, 64))]
)
def test_segments_load_at_each_page_size(machine, page):
    elf = ELFFile(BytesIO(linked_for(machine)[1].content))
    loads = [segment.header for segment in elf.iter_segments("PT_LOAD")]
    assert all(
        load.p_align % page == 0 and (load.p_vaddr - load.p_offset) % page == 0 for load in loads
    )
    for first, second in pairwise(loads):
        assert (first.p_vaddr + first.p_memsz - 1) // page < second.p_vaddr // page
    (protected,) = elf.iter_segments("PT_GNU_RELRO")
    assert (protected["p_vaddr"] + protected["p_memsz"]) % page == 0


def test_constants_before_an_assembly_kernel_move_with_their_alignment():
    program, linked = linked_for("x86_64", "cnn_int8", keep_all_types=True)
    constants = [
        ref.atom
        for atom in linked.addresses
        if "__asm_amd64_" in program.name(atom)
        for ref in program.references(atom)
        if ref.atom.area is Area.CODE and ref.atom.start not in program.functions
    ]
    assert constants
    assert all((linked.addresses[atom] - atom.start) % 64 == 0 for atom in constants)


def test_jump_tables_are_copies_so_that_neighbours_cannot_be_patched_twice():
    _, linked = linked_for("x86_64", keep_all_types=True)
    tables = sorted(
        (address, atom.size)
        for atom, address in linked.addresses.items()
        if atom.area is Area.TABLE
    )
    assert len(tables) > 100
    assert all(address + size <= following for (address, size), (following, _) in pairwise(tables))


def test_a_relaxed_address_pair_is_restored_beyond_one_mebibyte():
    nop_adr_x3 = 0xD503201F | 0x10000003 << 32
    words = aarch64.PAIR.encode(nop_adr_x3, 0x1000, 0x345678)
    assert struct.pack("<Q", words) == bytes.fromhex("231a0090 63e01991")
    assert aarch64.PAIR.decode(words, 0x1000) == 0x345678
    with pytest.raises(LinkError, match="does not fit"):
        aarch64.NEAR.encode(0x10000003, 0x1000, 0x345678)


def test_no_adrp_lands_where_cortex_a53_would_misread_it():
    _, linked = linked_for("aarch64")
    sites = [
        ref.site - atom.start + address
        for atom, address in linked.addresses.items()
        for ref in linked.graph[atom]
        if ref.encoding is aarch64.PAGE
    ]
    assert len(sites) > 2000
    assert all(site % 4096 < 4088 for site in sites)


@cache
def interpreter_alone(machine):
    """A program, a request for its Python module with no kernel, and the result."""
    program = linked_for(machine, xnnpack=False)[0]

    def policy(_, targets):
        return Cut.TRAP if re.search("Register_|XNNPack|XNNPACK", targets[0]) else None

    entry = "Wrapped_PyInit__pywrap_litert_interpreter_wrapper"
    request = LinkOptions({"entry": entry}, policy, "abort", "cut", "elf", PAGE_SIZE)
    return program, request, link(program, request)


def check_with_flipped_bits(machine, address, flip):
    program, request, linked = interpreter_alone(machine)
    (offset,) = ELFFile(BytesIO(linked.content)).address_offsets(address)
    content = bytearray(linked.content)
    content[offset] ^= flip
    UncheckedLink(replace(linked, content=bytes(content)), Program(program), request).verify()


@each_machine
def test_the_structural_check_catches_a_mispatch_of_every_form_in_every_area(machine):
    linked = interpreter_alone(machine)[2]
    sites = {
        (atom.area, ref.encoding.name): ref.site - atom.start + address
        for atom, address in linked.addresses.items()
        for ref in linked.graph[atom]
        if ref.encoding not in (KEEPS, POINTER, INDIRECT) and atom not in linked.stubs.values()
    }
    assert {area for area, _ in sites} == {Area.CODE, Area.TABLE, Area.UNWIND, Area.LSDA}
    for (_, encoding), site in sites.items():
        with pytest.raises(LinkError, match=encoding):
            check_with_flipped_bits(machine, site + 1, 0x04)


@each_machine
@pytest.mark.parametrize(
    ("section", "offset", "message"),
    [
        (".rela.dyn", 16, "relocation"),
        (".rela.dyn", 0, "relocation"),
        (".eh_frame_hdr", 12, "unwind search table"),
        (".eh_frame_hdr", 16, "unwind search table"),
        (".eh_frame", 40, "content|offset"),
    ],
)
def test_the_structural_check_catches_a_damaged_table(machine, section, offset, message):
    start = SharedObject(interpreter_alone(machine)[2].content).sections[section].start
    with pytest.raises(LinkError, match=message):
        check_with_flipped_bits(machine, start + offset, 0x08)


@each_machine
def test_an_unknown_relocation_is_refused(machine):
    content = bytearray((release_for(machine).release.library).read_bytes())
    table = ELFFile(BytesIO(content)).get_section_by_name(".rela.dyn")
    struct.pack_into("<I", content, table["sh_offset"] + 8, 999)
    with pytest.raises(LinkError, match="relocation of an unknown type"):
        read_binary(bytes(content))


@pytest.mark.parametrize("content", [b"", b"\x7fELF", b"MZ" + bytes(200)])
def test_what_is_no_library_is_refused(content):
    with pytest.raises(LinkError, match="DLL" if content[:2] == b"MZ" else "ELF"):
        read_binary(content)
