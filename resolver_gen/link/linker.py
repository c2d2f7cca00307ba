"""Runs the phases in order. None changes what it is given."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.check import check_structure
from resolver_gen.link.formats import file_formats, read_library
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
from resolver_gen.link.write.kept import Kept


@dataclass(frozen=True)
class UncheckedLink:
    """A link's result before its structural check, which may run while the `draft` is tried."""

    draft: Linked
    inputs: Program
    options: LinkOptions

    def verify(self) -> Linked:
        """Check the draft against the inputs, and return it. Raise `LinkError` at a difference."""
        inputs, options, draft = self.inputs, self.options, self.draft
        stored = file_formats()[options.file_format].read_back(inputs, options, draft)
        check_structure(inputs, options, draft, stored)
        return draft


def read_binary(content: bytes) -> Binary:
    return Binary(read_library(content))


def survey(main: Binary, symbols: Iterable[str], policy: CutPolicy) -> Collection[Atom]:
    """Ask a policy all that a link from these symbols would, and return what that would keep."""
    return mark(Program(main), [*map(main.symbol, symbols)], policy).why_live


def link(main: Binary, options: LinkOptions) -> UncheckedLink:
    """Make a library of what the exports need."""
    shim = read_shim(partial(read_library, options.shim.content), main) if options.shim else None
    inputs = Program(main, shim)
    bound = bind(inputs, options.shim) if options.shim else inputs
    exports = {name: inputs.symbol(symbol) for name, symbol in options.exports.items()}
    relocator = options.shim and options.shim.relocator
    first, head = ([inputs.symbol(name)] for name in relocator) if relocator else ([], [])
    trap = filter(None, [inputs.shim_function(options.trap_function)])
    destructor = options.shim.destructor if options.shim else None
    last = [inputs.symbol(destructor)] if destructor else []
    catch_all = [inputs.symbol(name) for name in [options.shim and options.shim.catch_all] if name]
    file_format = file_formats()[options.file_format]
    helpers = map(inputs.symbol, file_format.helpers)
    entries = [*exports.values(), *trap, *first, *head, *last, *catch_all, *helpers]
    marks = mark(bound, entries, options.policy)
    roots = [*entries, *marks.constructors]

    extended, stubs = add_stubs(bound, options)
    graph = apply_cuts(extended, roots, marks, stubs)
    twins = find_twins(bound, graph, roots)
    twins |= find_equal_lsdas(bound, graph)
    if file_format.keeps_unwind_records:
        frameless = never_unwound(extended, graph, stubs[Cut.TRAP], options)
    else:
        frameless = {atom for atom in graph if atom.area is Area.CODE}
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
        frameless=frameless,
        catch_all=next(iter(catch_all), None),
    )
    kept = replace(kept, needed=needed_libraries(main, options, kept.imports))
    content, addresses = file_format.write(kept, options)

    frameless &= graph.keys()
    linked = Linked(
        content, extended, graph, addresses, exports, kept.imports, marks, stubs, twins, frameless
    )
    return UncheckedLink(linked, inputs, options)
