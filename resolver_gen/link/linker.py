"""Runs the passes in order: mark, redirect the cuts, fold, lay out and write."""

from collections.abc import Collection
from dataclasses import dataclass

from resolver_gen.link.atoms import Area, Atom, Ref
from resolver_gen.link.elf import STT_FUNC, Import, Relocation
from resolver_gen.link.input.program import Program
from resolver_gen.link.passes.fold import Graph, find_twins
from resolver_gen.link.passes.mark import Cut, CutPolicy, Marks, mark
from resolver_gen.link.write.writer import Writer


@dataclass(frozen=True)
class Request:
    """What to link.

    `exports` maps each new public name to the input's symbol. A trapped reference leads to a call
    of the imported `trap_function` with `trap_message`. The output does not need the libraries in
    `private_libraries`, which came with the input.
    """

    exports: dict[str, str]
    policy: CutPolicy
    trap_function: str
    trap_message: str
    private_libraries: Collection[str] = ()


@dataclass(frozen=True)
class Linked:
    """A new library, and where everything in it came from."""

    content: bytes
    graph: Graph
    addresses: dict[Atom, int]
    exports: dict[str, Atom]
    imports: set[Import]
    marks: Marks
    stubs: dict[Cut, Atom]
    twins: dict[Atom, Atom]


def link(program: Program, request: Request) -> Linked:
    exports = {name: program.symbol(symbol) for name, symbol in request.exports.items()}
    marks = mark(program, exports.values(), request.policy)
    stubs = _make_stubs(program, request)
    roots = [*exports.values(), *marks.constructors]
    graph = _collect(program, roots, marks, stubs, {})
    twins = find_twins(program, graph, roots)
    graph = _collect(program, roots, marks, stubs, twins)
    if zeroed := program.library.sections.get(".bss"):
        # It costs no bytes in the file, so all of it stays as it was.
        graph[Atom(zeroed.start, zeroed.end, Area.BSS, zeroed.align)] = []
    needed = [name for name in program.library.needed if name not in request.private_libraries]
    writer = Writer(program, graph, exports, marks.constructors, needed)
    content = writer.write()
    return Linked(content, graph, writer.addresses, exports, writer.imports, marks, stubs, twins)


def _make_stubs(program: Program, request: Request) -> dict[Cut, Atom]:
    arch = program.arch
    message = program.add(Area.CONST, request.trap_message.encode() + b"\0")
    function = Import(request.trap_function, 1 << 4 | STT_FUNC)
    slot = program.add(Area.RELRO, bytes(8), Relocation(arch.relocations.global_data, function, 0))
    trap = program.add(Area.CODE, arch.tail_call)
    program.references(trap).extend(arch.tail_call_references(trap, message, slot))
    skip = program.add(Area.CODE, arch.return_zero)
    program.names[trap.start], program.names[skip.start] = ["(cut: trap)"], ["(cut: skip)"]
    return {Cut.TRAP: trap, Cut.SKIP: skip}


def _collect(
    program: Program,
    roots: list[Atom],
    marks: Marks,
    stubs: dict[Cut, Atom],
    twins: dict[Atom, Atom],
) -> Graph:
    """Gather what the roots reach once cuts lead to stubs and folded functions to their twins."""

    def redirect(atom: Atom, ref: Ref) -> Ref:
        if cut := marks.cut_of(atom, ref):
            return ref._replace(target=stubs[cut].start, atom=stubs[cut])
        if twin := twins.get(ref.atom):
            return ref._replace(target=ref.target - ref.atom.start + twin.start, atom=twin)
        return ref

    graph: Graph = {}
    pending = list(roots)
    while pending:
        atom = pending.pop()
        if atom not in graph:
            graph[atom] = [redirect(atom, ref) for ref in program.references(atom)]
            pending += [ref.atom for ref in graph[atom]]
    return graph
