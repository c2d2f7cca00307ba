"""A release is linked only where the shim's assumptions about it are confirmed."""

import struct
from io import BytesIO

import pytest
from elftools.elf.elffile import ELFFile
from support.bench import linker_of
from support.machines import HOST, each_release, release_for

from resolver_gen.link import MACHINES, LinkError, read_binary
from resolver_gen.manifest import RELEASES
from resolver_gen.shim.layouts import confirm_layouts, needs, witness_digest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("machine", MACHINES)
@each_release
def test_each_release_is_confirmed_and_has_what_the_shim_calls(version, machine):
    program = linker_of(release_for(machine, version)).binary
    confirm_layouts(program)
    assert witness_digest(program) == RELEASES[version][f"linux-{machine}"]
    assert {*needs()["functions"].values()} <= program.addresses.keys()


def changed(change):
    """The host's library, after a function has changed its bytes."""
    package = release_for(HOST)
    content = bytearray((package.release.library).read_bytes())
    change(content, ELFFile(BytesIO(content)), linker_of(package).binary)
    return read_binary(bytes(content))


def test_a_moved_field_is_refused():
    def move_the_flags(content, elf, program):
        function = program.symbol("TfLiteXNNPackDelegateOptionsDefault")
        (offset,) = elf.address_offsets(function.start)
        store = {"x86_64": b"\xc7\x47\x08", "aarch64": b"\x09\x00\xb9"}[HOST]
        at = content.index(store, offset, offset + function.size)
        content[at + (2 if HOST == "x86_64" else 0)] += 4

    with pytest.raises(LinkError, match=r"object layouts .* are not confirmed"):
        confirm_layouts(changed(move_the_flags))


def test_a_reordered_virtual_table_is_refused():
    def swap_the_lookups(content, elf, program):
        first = program.symbol("_ZTVN6tflite17MutableOpResolverE").start + 16
        table = elf.get_section_by_name(".rela.dyn")
        rows = range(table["sh_offset"], table["sh_offset"] + table["sh_size"], 24)
        swaps = {first: first + 8, first + 8: first}
        for row in rows:
            (site,) = struct.unpack_from("<Q", content, row)
            struct.pack_into("<Q", content, row, swaps.get(site, site))

    with pytest.raises(LinkError, match="virtual table"):
        confirm_layouts(changed(swap_the_lookups))
