"""The shim overrides each import that it has a stand-in for, so a library asks for little else."""

from collections.abc import Collection
from dataclasses import replace

from resolver_gen.link import Binary, Linked, LinkOptions, Runner, SharedObject, Source, link
from resolver_gen.platforms.libc import Libc

# The shim's symbol for an import that it stands in for. porting.h is the other side of this.
_SUPPLIED = "supplied_"


def link_portably(binary: Binary, options: LinkOptions, libc: Libc, run_check: Runner) -> Linked:
    linked = link(binary, _portable(binary, options, libc, left_alone=()), run_check)
    if all(symbol.library not in libc.cxx_runtime for symbol in linked.imports):
        return linked
    # The real library must not be handed the shim's memory, streams or threads: all or nothing.
    imports = binary.library.imports.values()
    cxx = {symbol.name for symbol in imports if symbol.library in libc.cxx_runtime}
    return link(binary, _portable(binary, options, libc, left_alone=cxx), run_check)


def _portable(
    binary: Binary, options: LinkOptions, libc: Libc, left_alone: Collection[str]
) -> LinkOptions:
    assert options.shim
    imports = binary.library.imports.values()
    untouched = {*left_alone, *(s.name for s in imports if libc.is_too_new(s.version))}
    supplied = {
        symbol.name.removeprefix(_SUPPLIED): symbol.name
        for symbol in SharedObject(options.shim.content).symbols()
        if symbol.name.startswith(_SUPPLIED)
    }
    overrides = {name: symbol for name, symbol in supplied.items() if name not in untouched}
    sources = {name: Source(*origin) for name, origin in libc.origins.items()}
    sources |= dict.fromkeys(libc.weak, Source(weak=True))
    return replace(
        options,
        shim=replace(options.shim, overrides={**overrides, **options.shim.overrides}),
        sources={name: source for name, source in sources.items() if name not in untouched},
        drop_unused_libraries=True,
    )
