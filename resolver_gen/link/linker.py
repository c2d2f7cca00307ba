"""Runs the phases in order. None changes what it is given."""

import operator
from collections.abc import Callable, Iterable

from resolver_gen.link.atoms import Atom
from resolver_gen.link.check import check_structure
from resolver_gen.link.frame.tables import Interface
from resolver_gen.link.input.binary import Binary
from resolver_gen.link.input.program import Program, read_shim
from resolver_gen.link.options import Cut, CutPolicy, LinkOptions
from resolver_gen.link.passes.bind import bind
from resolver_gen.link.passes.fold import find_twins
from resolver_gen.link.passes.frames import never_unwound
from resolver_gen.link.passes.libraries import needed_libraries
from resolver_gen.link.passes.mark import mark
from resolver_gen.link.passes.redirect import apply_cuts, apply_twins, with_all_of_bss
from resolver_gen.link.passes.share_lsdas import find_equal_lsdas
from resolver_gen.link.passes.stubs import add_stubs
from resolver_gen.link.result import Linked
from resolver_gen.link.write.archive import write_archive
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.library import write_library

Runner = Callable[[Callable[[], None]], object]


def survey(main: Binary, symbols: Iterable[str], policy: CutPolicy) -> None:
    """Ask a policy all that a link from these symbols would, and write nothing."""
    mark(Program(main), [*map(main.symbol, symbols)], policy)


def link(main: Binary, options: LinkOptions, run_check: Runner = operator.call) -> Linked:
    """Make a library of what the exports need, and check it against `main` and the shim.

    `run_check` may put the check off. The library must not be shipped until that has passed.
    """
    inputs = Program(main, read_shim(options.shim.content, main) if options.shim else None)
    bound = bind(inputs, options.shim) if options.shim else inputs
    exports = {name: inputs.symbol(symbol) for name, symbol in options.exports.items()}
    relocator = options.shim and options.shim.relocator
    first, head = ([inputs.symbol(name)] for name in relocator) if relocator else ([], [])
    trap = filter(None, [inputs.shim_function(options.trap_function)])
    destructor = options.shim.destructor if options.shim else None
    last = [inputs.symbol(destructor)] if destructor else []
    entries = [*exports.values(), *trap, *first, *head, *last]
    marks = mark(bound, entries, options.policy)
    roots = [*entries, *marks.constructors]

    extended, stubs = add_stubs(bound, options)
    graph = apply_cuts(extended, roots, marks, stubs)
    twins = find_twins(bound, graph, roots)
    twins |= find_equal_lsdas(bound, graph)
    frameless = never_unwound(extended, graph, stubs[Cut.TRAP], options)
    graph = with_all_of_bss(bound, apply_twins(graph, roots, twins, frameless))

    kept = Kept(
        extended,
        graph,
        exports,
        first + marks.constructors,
        options.sources,
        None if options.shim and options.shim.thread_locals else main.library.thread_data,
        next(iter(head), None),
        last,
    )
    content, addresses = _written(main, options, kept)

    frameless &= graph.keys()
    linked = Linked(
        content, extended, graph, addresses, exports, kept.imports, marks, stubs, twins, frameless
    )
    run_check(lambda: check_structure(inputs, options, linked))
    return linked


def _written(main: Binary, options: LinkOptions, kept: Kept) -> tuple[bytes, dict[Atom, int]]:
    if options.archive:
        return write_archive(kept)
    needed = needed_libraries(main, options, kept.imports)
    interface = Interface(
        kept.imports, kept.exports, needed, options.soname, options.export_version
    )
    return write_library(kept, interface, options.page_size)
