"""Pairs each ADRP with the instructions that add the low 12 bits to it.

The two may be far apart: the page can be hoisted out of a loop, copied, spilled to the stack, or
used in a landing pad. So each page is followed forwards through the control-flow graph, in
whichever register or stack slot holds it, until it is overwritten. A path that the program cannot
take, such as past a call that never returns or through a jump table that was read too far, could
pair it with a stranger. Each pairing that crossed a call or a table is therefore traced backwards
too, and every path must end at an ADRP of that page.

    0  adrp x8, page        the page is in x8
    1  str  x8, [sp, 16]    and now in a stack slot too
    2  bl   f               x8 is lost
    3  ldr  x9, [sp, 16]    the page is in x9
    4  ldr  x0, [x9, 40]    completes 0, as page + 40
    5  ldr  x1, [x8, 48]    does not
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

import resolver_gen.link.arch.aarch64_decode as decode
from resolver_gen.link.arch.interface import Surroundings
from resolver_gen.link.atoms import Atom, LinkError, signed
from resolver_gen.link.library import (
    WORD,
)

Place = int | tuple[int, int]
"""A register, or a stack slot as its base register and offset."""

_NEVER_RETURN = (
    "abort", "exit", "_exit", "__assert_fail", "__stack_chk_fail", "_Unwind_Resume", "__cxa_throw",
    "__cxa_rethrow", "__cxa_bad_", "__cxa_call_unexpected", "_ZSt9terminatev",
    "_ZSt17rethrow_exception", "_Py_FatalError", "Py_FatalError", "longjmp", "_longjmp",
)  # fmt: skip


class Flow:
    """The control flow of one function. Instructions are named by their index."""

    def __init__(
        self, function: Atom, words: list[int], pages: dict[int, int], program: Surroundings
    ) -> None:
        self._function, self._program = function, program
        self.words, self.pages = words, pages
        self._successors: dict[int, list[int]] = {}
        self._cases: dict[int, list[int]] = {}

    def completions(self) -> dict[int, set[int]]:
        """Return, for each ADRP, the instructions that complete its address."""
        found = {index: self._follow(index) for index in self.pages}
        while self._read_jump_tables(found):
            found = {index: self._follow(index) for index in self.pages}
        page_at: dict[int, int] = {}
        for index, completions in found.items():
            if not completions:
                raise self._refusal(index, "is never completed")
            for at, is_doubtful in completions.items():
                page = self.pages[index]
                if page_at.get(at, page) != page:
                    raise self._refusal(at, "completes two different pages")
                if at not in page_at and is_doubtful and not self._always_holds(at, page):
                    raise self._refusal(at, "may or may not complete a page")
                page_at[at] = page
        return {index: set(completions) for index, completions in found.items()}

    @cached_property
    def branch_targets(self) -> set[int]:
        """The instructions that a direct branch or an exception leads to."""
        distances = ((at, decode.branch_distance(word)) for at, word in enumerate(self.words))
        direct = {at + distance for at, distance in distances if distance is not None}
        return direct.union(*self._landing_pads.values())

    def _refusal(self, index: int, reason: str) -> LinkError:
        return LinkError(f"the instruction at {self._function.start + 4 * index:#x} {reason}")

    def _follow(self, origin: int) -> dict[int, bool]:
        """Find where one page is completed, and whether a call or a switch lay on the way."""
        found: dict[int, bool] = {}
        pending: list[tuple[int, Place, bool]] = [
            (origin + 1, decode.rd(self.words[origin]), False)
        ]
        seen = set()
        while pending:
            index, place, crossed = state = pending.pop()
            if state in seen or index >= len(self.words):
                continue
            seen.add(state)
            word = self.words[index]
            if decode.completed_register(word) == place:
                found[index] = crossed or found.get(index, False)
            crossed = crossed or decode.is_call(word) or index in self._cases
            for holder in self._holders_after(index, place):
                pending += [(following, holder, crossed) for following in self.successors(index)]
        return found

    def _holders_after(self, index: int, place: Place) -> Iterator[Place]:
        word = self.words[index]
        if not _overwrites(word, place):
            yield place
        for source, destination in _copies(word):
            if source == place:
                if isinstance(destination, tuple) and not _on_stack(destination):
                    raise self._refusal(index, "stores a page outside the stack")
                yield destination

    def _always_holds(self, use: int, page: int) -> bool:
        return all(self.pages.get(origin) == page for origin in self._origins(use))

    def _origins(self, use: int) -> Iterator[int]:
        """Yield the instructions that may have computed a base register; -1 for the caller."""
        pending: list[tuple[int, Place]] = [(use, decode.rn(self.words[use]))]
        seen = set()
        while pending:
            index, place = state = pending.pop()
            if state in seen:
                continue
            seen.add(state)
            if index == 0:
                yield -1
            for earlier in self._predecessors[index]:
                word = self.words[earlier]
                sources = [source for source, to in _copies(word) if to == place]
                if sources or not _overwrites(word, place):
                    pending.append((earlier, sources[0] if sources else place))
                else:
                    yield earlier

    @cached_property
    def _predecessors(self) -> dict[int, list[int]]:
        predecessors: dict[int, list[int]] = defaultdict(list)
        pending = [0]
        while pending:
            index = pending.pop()
            for following in self.successors(index):
                if not predecessors[following]:
                    pending.append(following)
                predecessors[following].append(index)
        return predecessors

    def successors(self, index: int) -> list[int]:
        if index not in self._successors:
            following = self._find_successors(index)
            self._successors[index] = [at for at in following if 0 <= at < len(self.words)]
        return self._successors[index]

    def _find_successors(self, index: int) -> list[int]:
        word = self.words[index]
        if not decode.BRANCH_OR_SYSTEM.matches(word):
            return [index + 1]
        distance = decode.branch_distance(word)
        if decode.is_call(word):
            stops = distance is not None and _never_returns(
                self._function.start + 4 * (index + distance), self._program
            )
            return self._landing_pads.get(index, []) + ([] if stops else [index + 1])
        if distance is not None:
            return [index + distance] if decode.B.matches(word) else [index + 1, index + distance]
        if decode.BR.matches(word):
            return self._cases.get(index, [])
        return [] if decode.RET.matches(word) or decode.BRK.matches(word) else [index + 1]

    @cached_property
    def _landing_pads(self) -> dict[int, list[int]]:
        return {
            index: [site.landing_pad // 4]
            for site in self._program.call_sites(self._function)
            if site.landing_pad
            for index in range(site.start // 4, site.end // 4)
        }

    @cached_property
    def _unread_switches(self) -> list[int]:
        """Each `adr base; ldr entry, [table, index]; add base, base, entry`, by its load."""
        words = self.words
        return [
            at + 1
            for at in decode.ADR.indices(words[:-2])
            if decode.GENERAL_REGISTER_OFFSET.matches(words[at + 1])
            and decode.ADD_SHIFTED.matches(words[at + 2])
            and decode.rn(words[at + 2]) == decode.rd(words[at])
        ]

    def _read_jump_tables(self, found: dict[int, dict[int, bool]]) -> bool:
        """Add the edges of the switches whose tables are now known. Say whether there were any."""
        if not self._unread_switches:
            return False
        addresses = {
            at: self.pages[index] + decode.imm12(self.words[at])
            for index, completions in found.items()
            for at in completions
            if decode.ADD_IMMEDIATE.matches(self.words[at])
        }
        for index in decode.ADR.indices(self.words):
            distance = decode.adr_immediate(self.words[index])
            addresses[index] = self._function.start + 4 * index + distance
        tables = {
            load: addresses[origin]
            for load in self._unread_switches
            for origin in self._origins(load)
            if origin in addresses
        }
        if not tables:
            raise self._refusal(self._unread_switches[0], "reads an unknown jump table")
        for load, table in tables.items():
            end = min(
                [self._program.object_end(table), *(a for a in addresses.values() if a > table)]
            )
            self._add_cases(load, addresses[load - 1], table, end)
            self._unread_switches.remove(load)
        del self._predecessors
        return True

    def _most_cases(self, load: int) -> int | None:
        """Return the bound that `cmp index, last; b.hi` sets on the only way to a table's load."""
        words, index = self.words, decode.rm(self.words[load])
        for at in range(load - 1, 0, -1):
            if at + 1 in self.branch_targets or _overwrites(words[at], index):
                break
            if decode.BRANCH_OR_SYSTEM.matches(words[at]) and words[at] != decode.NOP:
                is_check = decode.B_HI.matches(words[at]) and at not in self.branch_targets
                compare = words[at - 1]
                if (
                    is_check
                    and decode.CMP_IMMEDIATE.matches(compare)
                    and decode.rn(compare) == index
                ):
                    return decode.imm12(compare) + 1
                break
        return None

    def _add_cases(self, load: int, base: int, table: int, end: int) -> None:
        width = 1 << decode.size_field(self.words[load])
        code = {1: "B", 2: "H", 4: "i"}[width]
        count = min((end - table) // width, self._most_cases(load) or end)
        entries = struct.unpack_from(f"<{count}{code}", self._program.image, table)
        first = (base - self._function.start) // 4
        jump = load + decode.BRANCH_OR_SYSTEM.indices(self.words[load:])[0]
        if not decode.BR.matches(self.words[jump]):
            raise self._refusal(load, "reads a jump table, but no jump follows")
        self._cases[jump] = sorted({first + (e // 4 if width == 4 else e) for e in entries})
        self._successors.pop(jump, None)


def _on_stack(slot: tuple[int, int]) -> bool:
    return slot[0] in (decode.SP, decode.FRAME_POINTER)


def _overwrites(word: int, place: Place) -> bool:
    if isinstance(place, int):
        return bool(decode.written(word) >> place & 1)
    store = decode.transfer(word)
    return (
        store is not None
        and not store.load
        and store.base == place[0]
        and store.offset - WORD < place[1] < store.offset + store.width * len(store.registers)
    )


@cache
def _copies(word: int) -> list[tuple[Place, Place]]:
    """Return the whole 64-bit values that an instruction copies, each as source and destination."""
    if move := decode.moved(word):
        return [move]
    if not (access := decode.transfer(word)):
        return []
    pairs = [
        ((access.base, access.offset + WORD * position), register)
        for position, register in enumerate(access.registers)
        if register is not None
    ]
    return [(slot, register) if access.load else (register, slot) for slot, register in pairs]


def _never_returns(address: int, program: Surroundings) -> bool:
    callee = program.atom(address)
    if program.is_import_stub(callee):
        name = program.imported_name(callee)
        return name.startswith(_NEVER_RETURN) or "__throw_" in name or "__cxa_throw" in name
    if callee not in program.returns:
        words = decode.words(program.image, callee.start, callee.end)
        jumps = (at + signed(words[at], 26) for at in decode.B.indices(words))
        program.returns[callee] = bool(
            decode.RET.indices(words)
            or decode.BR.indices(words)
            or any(not 0 <= target < len(words) for target in jumps)
        )
    return not program.returns[callee]
