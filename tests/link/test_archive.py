"""A link as a static archive, and faults planted in its writer."""

from dataclasses import replace

import pytest
from shims import EXPORTS, RESULTS, relink_with_shim
from support.c_programs import compiler
from support.tiny import each_machine, relink
from support.tool import run

from resolver_gen.link import LinkError
from resolver_gen.link.formats import elf
from resolver_gen.link.formats.elf.write import archive

pytestmark = each_machine
ALL = f"[{', '.join(f'lib.{call}' for call in RESULTS)}]"


def relinked(machine):
    return relink_with_shim(machine, *EXPORTS, archive=True)


def test_our_own_static_link_of_it_runs(machine):
    tiny = relinked(machine)
    assert tiny.linked.content.startswith(b"!<arch>\n")
    if tiny.runs_here:
        assert tiny.evaluate(ALL) == [*RESULTS.values()]


def test_the_system_s_link_of_it_runs(machine, save, tmp_path):
    tiny, output = relinked(machine), tmp_path / "whole.so"
    whole = "-Wl,--whole-archive", save(tiny.linked.content, "a.a"), "-Wl,--no-whole-archive"
    run(compiler(machine), "-shared", "-Wl,--fatal-warnings", *whole, "-o", output)
    if tiny.runs_here:
        shared = replace(tiny.linked, content=output.read_bytes())
        tiny = replace(tiny, linked=shared, options=replace(tiny.options, archive=False))
        assert tiny.evaluate(ALL) == [*RESULTS.values()]


FAULTS = {
    "left out": lambda rows: [],
    "another addend": lambda rows: [(site, kind, to, add + 4096) for site, kind, to, add in rows],
    "another section": lambda rows: [(site, kind, to % 8 + 1, add) for site, kind, to, add in rows],
    "an unknown type": lambda rows: [(site, 999, to, add) for site, _, to, add in rows],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_relocation_in_code(machine, monkeypatch, fault):
    real = archive._emit_relocations
    monkeypatch.setattr(archive, "_emit_relocations", lambda *given: FAULTS[fault]([*real(*given)]))
    with pytest.raises(LinkError, match=r"differs|unknown type|well-formed"):
        relinked(machine)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_relocation_of_one_pointer(machine, monkeypatch, fault):
    real = archive._pointers

    def planted(*given):
        rows = real(*given)
        _, row = rows[".data.rel.ro"].popitem()
        rows[".data.rel.ro"] |= {wrong[0]: wrong for wrong in FAULTS[fault]([row])}
        return rows

    monkeypatch.setattr(archive, "_pointers", planted)
    with pytest.raises(LinkError, match=r"differs|unknown type"):
        relinked(machine)


def test_an_index_that_lacks_a_name(machine, monkeypatch):
    real = archive._archived
    monkeypatch.setattr(archive, "_archived", lambda content, names: real(content, names[1:]))
    with pytest.raises(LinkError, match="index"):
        relinked(machine)


def test_another_global_symbol(machine, monkeypatch):
    real = elf.write_archive

    def with_one_more(kept):
        return real(replace(kept, exports=kept.exports | {"extra": kept.exports["calls"]}))

    monkeypatch.setattr(elf, "write_archive", with_one_more)
    with pytest.raises(LinkError, match="export table"):
        relinked(machine)


def test_writable_code(machine, monkeypatch):
    real = archive._flags
    monkeypatch.setattr(archive, "_flags", lambda area: real(area) | 1)
    with pytest.raises(LinkError, match="its section"):
        relinked(machine)


def test_thread_local_data_with_no_shim_to_keep_it_is_refused(machine):
    with pytest.raises(LinkError, match="thread-local"):
        relink(
            "thread_local int own; FN int root() { return own++; }", machine, "root", archive=True
        )
