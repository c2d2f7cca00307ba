"""Lists the libraries for the loader to bring in: the main input's in their order, then new ones.

the input needs    libm, libstdc++, libc
imports name       libc, libm, libpthread
the output needs   libm, libc, libpthread, and libstdc++ unless unused ones are dropped
"""

from collections.abc import Iterable

from resolver_gen.link.input.binary import Binary
from resolver_gen.link.library import (
    Import,
)
from resolver_gen.link.options import LinkOptions


def needed_libraries(main: Binary, options: LinkOptions, imports: Iterable[Import]) -> list[str]:
    named, old = {symbol.library for symbol in imports if symbol.library}, main.library.needed
    staying = [name for name in old if name in named or not options.drop_unused_libraries]
    names = [*staying, *sorted(named.difference(old))]
    return [name for name in names if name not in options.private_libraries]
