"""Pairing an ADRP with the instructions that complete it."""

from types import SimpleNamespace

import pytest

from resolver_gen.link.arch.aarch64_flow import Flow
from resolver_gen.link.atoms import Area, Atom, LinkError
from resolver_gen.link.dwarf import CallSite

ADRP_X8, ADRP_X19 = 0x90000008, 0x90000013
LOAD_VIA_X8, LOAD_VIA_X9, LOAD_VIA_X19 = 0xF9400500, 0xF9400520, 0xF9400660
X8_FROM_X1, X9_FROM_X8, X19_FROM_X1 = 0xAA0103E8, 0xAA0803E9, 0xAA0103F3
X8_FROM_VECTOR = 0x9E660008
SPILL_X8, RELOAD_X9, STORE_X8_VIA_X1 = 0xF9000BE8, 0xF9400BE9, 0xF9000028
CALL, RETURN, SKIP_ONE, MAYBE_SKIP_ONE, MAYBE_SKIP_TWO = (
    0xD63F0040,
    0xD65F03C0,
    0x14000002,
    0xB4000040,
    0xB4000060,
)


def completions(*words, call_sites=()):
    pages = {index: 0x5000 for index, word in enumerate(words) if word in (ADRP_X8, ADRP_X19)}
    program = SimpleNamespace(call_sites=lambda _: call_sites)
    return Flow(Atom(0, 4 * len(words), Area.CODE, 4), list(words), pages, program).completions()


@pytest.mark.parametrize(
    ("words", "uses"),
    [
        pytest.param([LOAD_VIA_X8, X8_FROM_X1, LOAD_VIA_X8], {1}, id="overwritten"),
        pytest.param(
            [LOAD_VIA_X8, X8_FROM_VECTOR, LOAD_VIA_X8], {1}, id="overwritten from a vector"
        ),
        pytest.param([LOAD_VIA_X8, CALL, LOAD_VIA_X8], {1}, id="lost in a call"),
        pytest.param([SKIP_ONE, LOAD_VIA_X8, LOAD_VIA_X8], {3}, id="not the nearest"),
        pytest.param([MAYBE_SKIP_ONE, LOAD_VIA_X8, LOAD_VIA_X8], {2, 3}, id="both branches"),
        pytest.param([X9_FROM_X8, X8_FROM_X1, LOAD_VIA_X9], {3}, id="copied"),
        pytest.param([SPILL_X8, CALL, RELOAD_X9, LOAD_VIA_X9], {4}, id="spilled"),
    ],
)
def test_a_page_is_followed(words, uses):
    assert completions(ADRP_X8, *words, RETURN) == {0: uses}


def test_a_page_is_followed_into_a_landing_pad():
    words = ADRP_X19, CALL, RETURN, LOAD_VIA_X19
    assert completions(*words, call_sites=[CallSite(4, 8, 12, 0)]) == {0: {3}}


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ([ADRP_X8, RETURN], "never completed"),
        ([ADRP_X8, STORE_X8_VIA_X1, LOAD_VIA_X8], "outside the stack"),
        ([X19_FROM_X1, MAYBE_SKIP_TWO, ADRP_X19, CALL, LOAD_VIA_X19], "may or may not"),
    ],
)
def test_what_is_not_certain_is_refused(words, reason):
    with pytest.raises(LinkError, match=reason):
        completions(*words)
