"""The shim overrides each import that it has a stand-in for, so a library asks for little else."""

from collections.abc import Collection
from dataclasses import replace

from resolver_gen.link import (
    Binary,
    Linked,
    LinkError,
    LinkOptions,
    Runner,
    SharedObject,
    Shim,
    Source,
    ThreadLocals,
    link,
)
from resolver_gen.platforms.libc import Libc

# The shim's symbol for an import that it stands in for. porting.h is the other side of this.
_SUPPLIED = "supplied_"
_DIVERTED = "diverted_"
# With this, the shim stands in for thread-local storage too.
_THREAD_LOCALS = ThreadLocals(template="thread_template", resolver="shim_thread_resolver")
_THREAD_ALIGN = 64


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
    own = SharedObject(options.shim.content)
    symbols = [symbol.name for symbol in own.symbols()]
    overrides = {n: s for n, s in _marked(symbols, _SUPPLIED).items() if n not in untouched}
    shim = replace(
        options.shim,
        overrides={**overrides, **options.shim.overrides},
        diversions=_marked(symbols, _DIVERTED),
    )
    sources = {name: Source(*origin) for name, origin in libc.origins.items()}
    sources |= dict.fromkeys(libc.weak, Source(weak=True))
    return replace(
        options,
        shim=_with_thread_locals(shim, binary) if _THREAD_LOCALS.template in own.imports else shim,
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
