"""What Windows punishes is rewritten, and the structural check proves that none of it is left."""

import struct
from dataclasses import replace
from functools import cache

import pytest
from iced_x86 import (
    Decoder,
    FlowControl,
    InstructionInfoFactory,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
)
from support import windows
from support.bench import linker_of, stock_release, workload_of
from support.machines import release_for
from support.models import add
from zoo import Graph, layers

from resolver_gen.link import LinkError
from resolver_gen.link.arch.x86_64_stack import Action, steps_of
from resolver_gen.link.formats.pe.check.hazards import check_hazards
from resolver_gen.link.formats.pe.check.rewrites import Shipped
from resolver_gen.link.formats.pe.constants import SECTION_HEADER
from resolver_gen.link.formats.pe.reader import Dll
from resolver_gen.link.formats.pe.write import hazards
from resolver_gen.manifest import LITERT_RELEASES, manifest
from resolver_gen.shim.api import c_api

pytestmark = pytest.mark.slow
FRAME = "55 4889e5"


def package():
    return stock_release() if stock_release().source.machine == "x86_64" else release_for("x86_64")


def convolutions():
    """Its builtin kernels have large frames."""
    g = Graph()
    x = layers.conv(g, g.input("int8", [1, 48, 48, 16]), 32, version=3)
    y = layers.depthwise(g, g.input("float32", [1, 8, 8, 16]))
    return g.build([layers.conv(g, x, 32, version=3), y])


def subtraction():
    """Its time goes into one leaf with locals. ruy's depend on the CPU, and this one does not."""
    g = Graph()
    left, right = (g.input("int16", [100_000]) for _ in range(2))
    return g.build(layers.binary(g, "SUB", left, right, 1.5, pot_scale_int16=False))


def linked(xnnpack=False):
    workload = workload_of(convolutions(), subtraction(), release=package(), xnnpack=xnnpack)
    workload = replace(workload, platform=windows.PLATFORM)
    return linker_of(package()).relink(workload.library_spec(c_api(windows.DLL)))[0]


def test_iced_agrees_on_what_each_instruction_does_with_the_stack():
    binary, factory, compared = linker_of(package()).binary, InstructionInfoFactory(), 0
    reads = OpAccess.READ, OpAccess.COND_READ
    operands = Action.AT_STACK, Action.AT_FRAME, Action.INDEXED_AT_FRAME
    for function in [*binary.functions.values()][::7]:
        code, found = binary.image[function.start : function.end], {}
        for step in steps_of(code):
            found.setdefault(step.start, {})[step.action] = step.value
        for each in Decoder(64, code):
            actions, info = found.get(each.ip, {}), factory.info(each)
            written = {r.register for r in info.used_registers() if r.access not in reads}
            moves = actions.keys() - {*operands, Action.SET_FRAME, Action.BRANCH, Action.JUMP}
            assert (Register.RSP in written) == bool(
                moves - {Action.THROUGH_FS, Action.SYSTEM_CALL}
            )
            assert (each.segment_prefix == Register.FS) == (Action.THROUGH_FS in actions)
            if each.flow_control in (
                FlowControl.CONDITIONAL_BRANCH,
                FlowControl.UNCONDITIONAL_BRANCH,
            ):
                assert [value % 2**64 for value in actions.values()] == [each.near_branch_target]
            has_memory = OpKind.MEMORY in map(each.op_kind, range(each.op_count))
            is_on_the_stack = has_memory and each.memory_base in (Register.RSP, Register.RBP)
            if (
                is_on_the_stack
                and each.mnemonic != Mnemonic.NOP
                and each.op0_register != Register.RSP
            ):
                (below,) = (actions[action] for action in operands if action in actions)
                wanted = -struct.unpack("<q", struct.pack("<Q", each.memory_displacement))[0]
                assert below == wanted or (code[each.ip] == 0x62 and 0 < below / wanted < 1), each
                compared += 1
            else:
                assert actions.keys().isdisjoint(operands), each
    assert compared > 20_000


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("64488b042528000000 c3", "through fs"),
        ("0f05 c3", "system call"),
        ("cd80 c3", "system call"),
        ("48894424f8 c3", "red zone"),  # mov [rsp - 8], rax
        (f"{FRAME} 488945f8 5d c3", "red zone"),  # mov [rbp - 8], rax
        (f"{FRAME} 53 488945f0 e800000000 5b 5d c3", "red zone"),  # The same, past one push.
        (f"{FRAME} 53 ffd0 5b 7400 488b45f8 5d c3", "red zone"),  # It reads what it has popped.
        (f"{FRAME} 53 ffd0 ffe0 488945f0 5b 5d c3", "red zone"),  # In a case of a switch.
        (f"{FRAME} 4883ec40 ffd0 62f17c482945fe c9 c3", "red zone"),  # vmovaps [rbp - 128], zmm0
        ("4881ec00100000 c3", "large frame"),
        ("4881ec00080000 7400 4881ec00080000 c3", "large frame"),
        ("4881e400e0ffff c3", "large frame"),  # and rsp, -8192
        ("4889c4 50 c3", "alloca"),
        ("4829c4 c3", "unknown change"),  # sub rsp, rax
        ("488b20 c3", "unknown change"),  # mov rsp, [rax]
        ("5c c3", "unknown change"),
        ("50 ffd0 58 c3", "no frame pointer"),
    ],
)
def test_each_hazard_is_found(code, message):
    with pytest.raises(LinkError, match=message):
        check_hazards(Shipped(bytes.fromhex(code), set(), has_room=False))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("64488b042510000000 c3", "thread data"),
        ("b801000000 0f05 c3", "system call"),
        (f"{FRAME} 488945f8 48890424 5d c3", "both rbp and rsp"),
        ("90 4889c4 50 c3", "no probe fits"),
    ],
)
def test_a_site_that_is_not_understood_is_refused(code, message):
    code = bytes.fromhex(code)
    with pytest.raises(LinkError, match=message):
        hazards.remove_hazards(bytearray(code.ljust(256)), 0, code, 0, 128)


WITHOUT_A_FIX = {
    "red zone": ("_uses_red_zone", lambda _: False),
    "no probe": ("_to_probe", lambda _: ()),
    "through fs": ("_cookie_load", lambda load, _: load),
    "system call": ("_FAIL", b"\x0f\x05"),
}


@pytest.fixture(scope="module")
def repeats():
    return windows.harsh(windows.HERE / "repeats.c")


def rounds(program, content, model, save):
    return windows.run_program(program, save(content, windows.DLL), save(model), expect=None)


@pytest.mark.parametrize("fix", WITHOUT_A_FIX)
def test_without_each_fix_the_check_fails_and_so_does_a_run(repeats, monkeypatch, save, fix):
    monkeypatch.setattr(hazards, *WITHOUT_A_FIX[fix])
    unchecked = linked(xnnpack=fix == "system call")
    with pytest.raises(LinkError, match=fix):
        unchecked.verify()
    if fix != "system call":  # Only a CPU with AMX reaches that, and under Wine it would work.
        model = subtraction() if fix == "red zone" else convolutions()
        assert rounds(repeats, unchecked.draft.content, model, save).returncode != 0


def test_with_them_all_those_runs_pass(repeats, save):
    content = linked().verify().content
    for model in (convolutions(), subtraction()):
        assert rounds(repeats, content, model, save).returncode == 0


@pytest.mark.ports
@pytest.mark.parametrize("version", LITERT_RELEASES)
def test_a_dll_with_every_kernel_passes_the_check(version):
    ops = (*(op.name for op in manifest().ops if version in op.versions),)
    options = {"spare_ops": ops, "keep_all_types": True, "version": version}
    assert windows.built(windows.DLL, add(), **options).stat().st_size > 4_000_000


with_every_rewrite = cache(lambda: linked(xnnpack=True))


def place_in_file(content, address):
    for at in range(7):
        header = SECTION_HEADER.unpack_from(content, Dll(content).section_table + 40 * at)
        if header[2] <= address < header[2] + header[1]:
            return address - header[2] + header[4]


def site_of(pattern):
    return lambda dll: dll.image.index(bytes.fromhex(pattern), dll.sections[".text"].start)


@pytest.mark.parametrize(
    ("find", "offset", "message"),
    [
        pytest.param(site_of("c8400100"), 1, "prologue", id="room"),
        pytest.param(site_of("c9 c3"), 0, "epilogue|content", id="leave"),
        pytest.param(site_of("31d2 0cff"), 3, "content", id="refusal"),
        pytest.param(site_of("482d00100000 8500"), 3, "stack probe", id="step of a probe"),
        pytest.param(site_of("9d 488d642408"), -9, "stack probe", id="probe"),
        pytest.param(site_of("6690 488945"), -4, "content", id="cookie"),
        pytest.param(lambda dll: dll.exports["TfLiteVersion"], 3, "export table", id="export"),
        pytest.param(lambda dll: dll.exports["TfLiteVersion"], 8, "stub", id="stub"),
        pytest.param(lambda dll: dll.entry_point, 3, "entry point", id="entry point"),
        pytest.param(lambda dll: dll.function_rows[0][2], 5, "unwind record", id="unwind rule"),
        pytest.param(lambda dll: dll.sections[".pdata"].start, 4, "unwind", id="unwind row"),
        pytest.param(
            lambda dll: dll.sections[".reloc"].start, 8, "relocation|offset at", id="site"
        ),
        pytest.param(lambda dll: dll.image.index(b"CloseHandle"), 0, "relocation", id="import"),
        pytest.param(lambda dll: dll.image.index(b"kernel32"), 0, "relocation", id="its DLL"),
    ],
)
def test_a_mispatch_is_caught(find, offset, message):
    unchecked = with_every_rewrite()
    content = bytearray(unchecked.draft.content)
    content[place_in_file(bytes(content), find(Dll(bytes(content))) + offset)] ^= 8
    with pytest.raises(LinkError, match=message):
        replace(unchecked, draft=replace(unchecked.draft, content=bytes(content))).verify()
