"""Lists the libraries that the loader must bring in: the core's in their order, then new ones.

the core needs     libm, libstdc++, libc
imports name       libc, libm, libpthread
the output needs   libm, libc, libpthread, and libstdc++ unless unused ones are dropped
"""

from collections.abc import Iterable

from resolver_gen.link.elf import Import
from resolver_gen.link.input.program import Program
from resolver_gen.link.request import Request


def needed_libraries(core: Program, request: Request, imports: Iterable[Import]) -> list[str]:
    named, old = {symbol.library for symbol in imports if symbol.version}, core.library.needed
    staying = [name for name in old if name in named or not request.drop_unused_libraries]
    names = [*staying, *sorted(named.difference(old))]
    return [name for name in names if name not in request.private_libraries]
