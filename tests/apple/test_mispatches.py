"""A fault planted in each kind of reference that only Mach-O has must fail the structural check."""

import struct
from dataclasses import replace
from functools import cache

import pytest
from support.bench import linker_of, workload_of
from support.c_programs import new_folder
from zoo import APPS

from resolver_gen import Target
from resolver_gen.link import Area, LinkError
from resolver_gen.link.ar import members
from resolver_gen.link.arch import aarch64
from resolver_gen.link.formats.macho.constants import (
    RELOCATION,
    UNWIND_ENTRIES,
    UNWIND_INFO,
    Arm64,
    Command,
)
from resolver_gen.link.formats.macho.read.dylib import Dylib
from resolver_gen.link.formats.macho.static.archive import Archive
from resolver_gen.link.formats.macho.structures.signature import signature
from resolver_gen.link.library import RelocationKind
from resolver_gen.litert.package import find_package
from resolver_gen.shim.api import c_api

pytestmark = pytest.mark.slow
NAME = "libplanted.dylib"


@cache
def draft_of(archive):
    package = find_package(Target("macos"), new_folder())
    workload = workload_of(APPS["cnn_float"](), release=package, xnnpack=False)
    api = replace(c_api(None), archive=True) if archive else c_api(NAME)
    return linker_of(package).relink(workload.library_spec(api))[0]


def verify(unchecked, content):
    replace(unchecked, draft=replace(unchecked.draft, content=bytes(content))).verify()


def flipped(content, offset, bits):
    content = bytearray(content)
    struct.pack_into("<I", content, offset, struct.unpack_from("<I", content, offset)[0] ^ bits)
    return content


def verify_signed(content):
    """Sign it again first, so that the signature is not what gives a fault away."""
    unchecked = draft_of(archive=False)
    file = Dylib(unchecked.draft.content).file
    signed = bytes(content[: -len(*file.ranges(Command.CODE_SIGNATURE))])
    verify(unchecked, signed + signature(signed, NAME, file.segments[0].filled))


@pytest.fixture
def linked():
    return draft_of(archive=False).draft


def site_of(linked, wanted):
    """In a dylib, an address is also an offset in the file."""
    return next(
        address + ref.site - atom.start
        for atom, address in linked.addresses.items()
        for ref in linked.graph[atom]
        if wanted(ref)
    )


def test_the_files_pass_as_they_are(linked):
    verify_signed(linked.content)
    assert draft_of(archive=True).verify()


@pytest.mark.parametrize("encoding", [aarch64.NEAR_PAIR, aarch64.LOAD_PAIR], ids=["adr", "ldr"])
@pytest.mark.parametrize(
    ("offset", "bits"), [(0, 1 << 5), (4, 1 << 10), (4, 1)], ids=["page", "offset", "register"]
)
def test_a_pair_that_ld64_had_shortened(linked, encoding, offset, bits):
    site = site_of(linked, lambda ref: ref.encoding is encoding)
    with pytest.raises(LinkError, match=encoding.name):
        verify_signed(flipped(linked.content, site + offset, bits))


@pytest.mark.parametrize("part", ["load", "copy"])
def test_a_literal_load(linked, part):
    site = site_of(linked, lambda ref: ref.encoding.loads and ref.atom.area is Area.CONST)
    copy = site + 4 * (struct.unpack_from("<I", linked.content, site)[0] >> 5 & 0x7FFFF)
    with pytest.raises(LinkError, match=r"at \+0x"):
        verify_signed(flipped(linked.content, site if part == "load" else copy, 1 << 6))


@pytest.mark.parametrize(("offset", "bits"), [(0, 1), (4, 1 << 31)], ids=["address", "tag"])
def test_a_tagged_pointer(linked, offset, bits):
    relocations = Dylib(linked.content).relocations.items()
    site = next(site for site, each in relocations if each.kind is RelocationKind.TAGGED)
    with pytest.raises(LinkError, match="relocation"):
        verify_signed(flipped(linked.content, site + offset, bits))


def test_a_thread_variable_s_descriptor(linked):
    resolver = linked.addresses[linked.program.symbol("shim_thread_resolver")]
    relocations = Dylib(linked.content).relocations.items()
    site = next(site for site, each in relocations if each.addend == resolver)
    with pytest.raises(LinkError, match="relocation"):
        verify_signed(flipped(linked.content, site + 8, 8))


@pytest.mark.parametrize("part", ["encoding", "lsda", "personality"])
def test_the_unwind_table(linked, part):
    (table,) = (each for each in Dylib(linked.content).file.sections if each.kind == UNWIND_INFO)
    personalities, _, index = struct.unpack_from("<3I", linked.content, table.address + 12)
    (lsdas,) = struct.unpack_from("<I", linked.content, table.address + index + 8)
    offset = {"encoding": table.size - 4, "lsda": lsdas + 4, "personality": personalities}[part]
    with pytest.raises(LinkError, match=r"unwind|personality|content of|at \+0x"):
        verify_signed(flipped(linked.content, table.address + offset, 8))


def test_a_handler_that_leads_elsewhere(linked):
    function = next(
        a for a in linked.addresses if linked.program.name(a).endswith("10InvokeImplEv")
    )
    with pytest.raises(LinkError, match=r"unwind entry of \w+InvokeImpl"):
        verify_signed(flipped(linked.content, linked.addresses[function] + function.size, 1))


@pytest.mark.parametrize(
    ("table", "message"), [(1, "relocation|unwind record"), (2, "new and delete")]
)
def test_an_import_with_another_name(linked, table, message):
    opcodes = Dylib(linked.content).file.ranges(Command.DYLD_INFO_ONLY)[table]
    with pytest.raises(LinkError, match=message):
        verify_signed(linked.content.replace(opcodes, opcodes.replace(b"_ZdlPv", b"_ZdaPw")))


def test_a_signature_that_does_not_match(linked):
    with pytest.raises(LinkError, match="signature"):
        verify(draft_of(archive=False), flipped(linked.content, len(linked.content) - 4, 1))


@pytest.mark.parametrize("kind", [*Arm64, UNWIND_ENTRIES], ids=lambda kind: kind.name)
def test_a_relocation_of_the_archive_with_another_symbol(kind):
    unchecked = draft_of(archive=True)
    content = unchecked.draft.content
    archive, (_, (_, _, member)) = Archive(content), members(content)
    start = content.index(member) + member.index(archive.file.data)
    rows = (
        start + section.relocations_offset + RELOCATION.size * number
        for own_kind, section in archive.sections.items()
        if (own_kind == UNWIND_ENTRIES) == (kind == UNWIND_ENTRIES)
        for number in range(section.relocation_count)
    )
    row = next(at for at in rows if kind in (content[at + 7] >> 4, UNWIND_ENTRIES))
    with pytest.raises(LinkError):
        verify(unchecked, flipped(content, row + 4, 16))
