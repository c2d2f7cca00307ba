"""Runs the phases in order. None changes what it is given."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace

from resolver_gen.link.check import check_structure
from resolver_gen.link.input.joined import Joined, own_trap_function
from resolver_gen.link.input.program import Program
from resolver_gen.link.passes.bind import bind
from resolver_gen.link.passes.fold import find_twins
from resolver_gen.link.passes.frames import never_unwound
from resolver_gen.link.passes.libraries import needed_libraries
from resolver_gen.link.passes.mark import mark
from resolver_gen.link.passes.redirect import apply_cuts, apply_twins, with_all_of_bss
from resolver_gen.link.passes.share_lsdas import find_equal_lsdas
from resolver_gen.link.passes.stubs import add_stubs
from resolver_gen.link.request import Cut, CutPolicy, Request
from resolver_gen.link.result import Linked
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.writer import write

Runner = Callable[[Callable[[], None]], object]


def survey(program: Program, symbols: Iterable[str], policy: CutPolicy) -> None:
    """Ask a policy all that a link from these symbols would, and write nothing."""
    mark(program, [*map(program.symbol, symbols)], policy)


def link(program: Program, request: Request, run_check: Runner = operator.call) -> Linked:
    """Make a library of what the exports need, and check it against `program` and the shim.

    `run_check` may put the check off. The library must not be shipped until that has passed.
    """
    inputs = bound = program
    if request.shim:
        inputs = Joined(program, request.shim.content)
        bound = bind(inputs, request.shim)
    exports = {name: inputs.symbol(symbol) for name, symbol in request.exports.items()}
    entries = [*exports.values(), *filter(None, [own_trap_function(inputs, request)])]
    marks = mark(bound, entries, request.policy)
    roots = [*entries, *marks.constructors]

    extended, stubs = add_stubs(bound, request)
    graph = apply_cuts(extended, roots, marks, stubs)
    twins = find_twins(bound, graph, roots)
    twins |= find_equal_lsdas(bound, graph)
    frameless = set()
    if request.never_throwing is not None:
        frameless = never_unwound(extended, graph, stubs[Cut.TRAP], request.never_throwing)
    graph = with_all_of_bss(bound, apply_twins(graph, roots, twins, frameless))

    kept = Kept(extended, graph, exports, marks.constructors, [], request.soname, request.sources)
    kept = replace(kept, needed=needed_libraries(program, request, kept.imports))
    content, layout = write(kept)

    addresses, frameless = layout.addresses, frameless & graph.keys()
    linked = Linked(
        content, extended, graph, addresses, exports, kept.imports, marks, stubs, twins, frameless
    )
    run_check(lambda: check_structure(inputs, request, linked))
    return linked
