"""The shim overrides each import that it has a stand-in for, so a library asks for little else."""

from collections.abc import Collection
from dataclasses import replace

from resolver_gen.link import (
    Binary,
    LinkError,
    LinkOptions,
    Relocator,
    Shim,
    Source,
    ThreadLocals,
    UncheckedLink,
    link,
    read_library,
)
from resolver_gen.platforms.libc import Libc

# The shim's symbol for an import that it stands in for. porting.h is the other side of this.
_STAND_IN = "stand_in_"
_DIVERTED = "diverted_"
_ADAPTED = "adapted_"
"""A symbol with this prefix is exported in the place of the one without it."""
_RELOCATOR = Relocator(function="shim_relocate", head="shim_chain")
_THREAD_LOCALS = ThreadLocals(template="thread_template", resolver="shim_thread_resolver")
_DESTRUCTOR, _CATCH_ALL = "shim_unload", "shim_catch_all"
# A diversion that only serves one export is left out of a library that lacks it.
_DIVERTED_FOR = {
    "_ZN6tflite8Subgraph23ModifyGraphWithDelegateEP14TfLiteDelegate": (
        "TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable"
    )
}
_THREAD_ALIGN = 64
_THREAD_IMPORT = "__tls_get_addr"
"""A system has thread-local storage for us if a library may import this."""


def link_portably(binary: Binary, options: LinkOptions, libc: Libc) -> UncheckedLink:
    linked = link(binary, _portable(binary, options, libc, left_alone=()))
    if all(symbol.library not in libc.cxx_runtime for symbol in linked.draft.imports):
        return linked
    # The real library must not be handed the shim's memory, streams or threads: all or nothing.
    imports = binary.library.imports.values()
    cxx = {symbol.name for symbol in imports if symbol.library in libc.cxx_runtime}
    options = replace(options, calls_no_thrower=lambda _: False)  # Its `new` throws.
    return link(binary, _portable(binary, options, libc, left_alone=cxx))


def _portable(
    binary: Binary, options: LinkOptions, libc: Libc, left_alone: Collection[str]
) -> LinkOptions:
    assert options.shim
    imports = binary.library.imports.values()
    untouched = {*left_alone, *(s.name for s in imports if libc.is_too_new(s.version))}
    symbols = [symbol.name for symbol in read_library(options.shim.content).symbols()]
    overrides = {n: s for n, s in _marked(symbols, _STAND_IN).items() if n not in untouched}
    keeps_thread_data = options.archive or _THREAD_IMPORT not in libc.origins
    if not keeps_thread_data:
        overrides.pop(_THREAD_IMPORT, None)
    needless = {old for old, export in _DIVERTED_FOR.items() if export not in options.exports}
    shim = replace(
        options.shim,
        overrides={**overrides, **options.shim.overrides},
        diversions={o: n for o, n in _marked(symbols, _DIVERTED).items() if o not in needless},
        destructor=_DESTRUCTOR if options.archive and _DESTRUCTOR in symbols else None,
        relocator=_RELOCATOR if not options.archive and _RELOCATOR.function in symbols else None,
        catch_all=_CATCH_ALL if _CATCH_ALL in symbols else None,
    )
    sources = {name: Source(*origin) for name, origin in libc.origins.items()}
    sources |= dict.fromkeys(libc.weak, Source(weak=True))
    adapters = _marked(symbols, _ADAPTED)
    return replace(
        options,
        exports={name: adapters.get(own, own) for name, own in options.exports.items()},
        shim=_with_thread_locals(shim, binary) if keeps_thread_data else shim,
        sources={name: source for name, source in sources.items() if name not in untouched},
        drop_unused_libraries=True,
    )


def _marked(symbols: list[str], prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): name for name in symbols if name.startswith(prefix)}


def _with_thread_locals(shim: Shim, binary: Binary) -> Shim:
    start, filled, size, align = binary.library.thread_data or (0, 0, 0, 1)
    if align > _THREAD_ALIGN:
        raise LinkError(f"its thread-local data is aligned to {align} bytes")
    constants = {
        _THREAD_LOCALS.template: binary.image[start : start + filled].ljust(size, b"\0"),
        "thread_template_size": size.to_bytes(8, "little"),
    }
    return replace(shim, constants={**shim.constants, **constants}, thread_locals=_THREAD_LOCALS)
