"""Links a library with a shim so that it asks as little of the system as it can."""

from collections.abc import Collection
from dataclasses import replace

from resolver_gen.link import Linked, Program, Request, Runner, SharedObject, Source, link
from resolver_gen.litert.system import CXX_LIBRARIES, numbers, system_policy, system_sources

# The shim's symbol for an import that it stands in for. shim/system.h is the other side of this.
_SUPPLIED = "supplied_"


def link_portably(program: Program, request: Request, run_check: Runner) -> Linked:
    linked = link(program, _portable(program, request, left_alone=()), run_check)
    if all(symbol.library not in CXX_LIBRARIES for symbol in linked.imports):
        return linked
    # The real library must not be handed the shim's memory, streams or threads: all or nothing.
    imports = program.library.imports.values()
    cxx = {symbol.name for symbol in imports if symbol.library in CXX_LIBRARIES}
    return link(program, _portable(program, request, left_alone=cxx), run_check)


def _portable(program: Program, request: Request, left_alone: Collection[str]) -> Request:
    assert request.shim
    policy = system_policy()
    unreviewed = {
        name
        for name, symbol in program.library.imports.items()
        if symbol.version.startswith("GLIBC_")
        and numbers(symbol.version) > numbers(policy["reviewed_glibc"])
    }
    untouched = {*left_alone, *unreviewed}
    supplied = {
        symbol.name.removeprefix(_SUPPLIED): symbol.name
        for symbol in SharedObject(request.shim.content).symbols()
        if symbol.name.startswith(_SUPPLIED)
    }
    overrides = {name: symbol for name, symbol in supplied.items() if name not in untouched}
    weak = dict.fromkeys(policy["weak"].split(), Source(weak=True))
    sources = {**system_sources(program.arch.name), **weak}
    return replace(
        request,
        shim=replace(request.shim, overrides={**overrides, **request.shim.overrides}),
        sources={name: source for name, source in sources.items() if name not in untouched},
        drop_unused_libraries=True,
    )
