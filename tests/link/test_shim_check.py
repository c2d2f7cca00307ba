"""Faults planted in a link with a shim, which `link` itself must then refuse."""

from dataclasses import replace

import pytest
from shims import EXPORTS, MAPPINGS, relink_with_shim
from support.tiny import each_machine

from resolver_gen.link import Cut, LinkError, linker
from resolver_gen.link.formats import elf
from resolver_gen.link.passes import bind

pytestmark = each_machine
DIFFERS = "differs from the original"


@pytest.mark.parametrize(
    ("mapping", "name", "wrong"),
    [
        ("bindings", "renamed", "square"),
        ("bindings", "twice", "square"),
        ("bindings", "optional", "square"),
        ("bindings", "nowhere", None),
        ("bindings", "seed", "parser"),
        ("overrides", "abort", "on_trap"),
        ("overrides", "atoi", "own_atol"),
        ("constants", "table", b"\x07\x08\x0a"),
        ("constants", "table", b"\x07\x08"),
        ("pointer_arrays", "kernels", ["hidden", "square"]),
        ("pointer_arrays", "kernels", ["square"]),
        ("pointer_arrays", "kernels", ["square", "hidden", "twice"]),
        ("pointer_arrays", "no_kernels", ["twice"]),
    ],
)
def test_a_mapping_that_is_not_the_requested_one(machine, monkeypatch, mapping, name, wrong):
    changed = {mapping: MAPPINGS[mapping] | {name: wrong}}
    monkeypatch.setattr(
        linker, "bind", lambda both, shim: bind.bind(both, replace(shim, **changed))
    )
    with pytest.raises(LinkError, match=DIFFERS):
        relink_with_shim(machine, *EXPORTS)


def test_an_override_that_is_left_out(machine, monkeypatch):
    monkeypatch.setattr(bind, "_overridden_imports", lambda *_: [])
    with pytest.raises(LinkError, match=DIFFERS):
        relink_with_shim(machine, "survives", "on_abort")


def test_an_import_of_another_version(machine, monkeypatch):
    monkeypatch.setattr(bind, "_as_weak_as", lambda own, _: own._replace(library="a", version="b"))
    with pytest.raises(LinkError, match="relocation at"):
        relink_with_shim(machine, "own_atol")


def test_a_cut_of_the_shim_s_reference(machine, monkeypatch):
    real = linker.mark

    def mark_and_cut(program, *given):
        caller, callee = program.symbol("calls"), program.symbol("twice")
        cuts = {ref: Cut.TRAP for ref in program.references(caller) if ref.atom == callee}
        return replace(real(program, *given), cuts={caller: cuts})

    monkeypatch.setattr(linker, "mark", mark_and_cut)
    with pytest.raises(LinkError, match="no cut is declared"):
        relink_with_shim(machine, "calls", cuts={("calls", "twice"): Cut.TRAP})


@pytest.mark.parametrize("wrong", ["puts", "calls"])
def test_a_trap_that_is_not_the_shim_s(machine, monkeypatch, wrong):
    real = linker.add_stubs
    monkeypatch.setattr(
        linker, "add_stubs", lambda bound, asked: real(bound, replace(asked, trap_function=wrong))
    )
    cuts = {("via_square", "square"): Cut.TRAP}
    with pytest.raises(LinkError, match="relocation at"):
        relink_with_shim(machine, "squares", cuts=cuts, trap="on_trap")


def test_damaged_data_of_the_shim(machine, monkeypatch):
    def damage(*given, write=elf.write_library):
        content, layout = write(*given)
        return content.replace(b"many", b"most"), layout

    monkeypatch.setattr(elf, "write_library", damage)
    with pytest.raises(LinkError, match="content of"):
        relink_with_shim(machine, "word")


@pytest.mark.parametrize(
    ("wrong", "message"),
    [({"soname": None}, "soname"), ({"soname": "b.so"}, "soname"), ({"needed": ["c"]}, "needed")],
)
def test_library_names_that_are_not_the_requested_ones(machine, monkeypatch, wrong, message):
    real = elf.write_library
    monkeypatch.setattr(
        elf, "write_library", lambda kept, face, page: real(kept, replace(face, **wrong), page)
    )
    with pytest.raises(LinkError, match=message):
        relink_with_shim(machine, "calls", soname="a.so")
