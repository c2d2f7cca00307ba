"""What a caller asks of a link."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple


class Cut(Enum):
    """Where a reference to a function leads instead."""

    SKIP = "skip"
    """To a stub that returns zero."""
    ACCEPT = "accept"
    """To a stub that returns one."""
    TRAP = "trap"
    """To a stub that reports an error, unless something else keeps the function."""


CutPolicy = Callable[[list[str], list[str]], Cut | None]
"""Given the names of a referring atom and of the function that it refers to, how to cut."""


class Source(NamedTuple):
    """Where the loader finds an import. With no version, any library that is loaded may serve."""

    library: str = ""
    version: str = ""
    weak: bool = False
    """Whether it may be missing, and is then null. An import that was weak stays so."""


class ThreadLocals(NamedTuple):
    """How the shim stands in for the loader's thread-local storage. Both are names of the shim's.

    Where the loader would put a module's number, a word points at the `template`, a constant. A
    descriptor gets the `resolver`, and a pointer to its variable in the template.
    """

    template: str
    resolver: str


class Relocator(NamedTuple):
    """How the shim fills the library's own pointers for the loader. Both are names of the shim's.

    The `function` is the first constructor. It follows a chain from the variable `head`.
    """

    function: str
    head: str


@dataclass(frozen=True)
class Shim:
    """A small shared object that is linked into the output along with the main input.

    An import of the shim that is not named here stands for the main input's symbol of that name.
    If there is none, it stays an import, of the version that the main input imports.
    """

    content: bytes
    bindings: Mapping[str, str | None] = field(default_factory=dict)
    """The main input's symbol that an import stands for. None makes a weak import null."""
    overrides: Mapping[str, str] = field(default_factory=dict)
    """For an import of the main input, the shim's function or object that it gets instead."""
    constants: Mapping[str, bytes] = field(default_factory=dict)
    """The read-only bytes that an import stands for. They are aligned to 8."""
    pointer_arrays: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For an import that is an array of pointers, the main input's symbols that they point to."""
    diversions: Mapping[str, str] = field(default_factory=dict)
    """For a function of the main input, the shim's that its callers there call instead."""
    thread_locals: ThreadLocals | None = None
    relocator: Relocator | None = None
    destructor: str | None = None
    """For an archive, the shim's function to run when the library that holds it is unloaded."""
    catch_all: str | None = None
    """The shim's function that is given any exception which reaches code with no unwind record."""

    @property
    def given_names(self) -> set[str]:
        """The imports that the link itself defines."""
        return {*self.constants, *self.pointer_arrays}


@dataclass(frozen=True)
class LinkOptions:
    """What to link, and the name of the `file_format` to write it in.

    `exports` maps each new public name to a symbol of the shim, or else of the main input. A
    trapped reference leads to a tail call of `trap_function` with `trap_message`. That is the
    shim's function, or else an import. The output does not need the libraries in
    `private_libraries`, which came with the main input.

    An import that is named in `sources` is taken from there, whichever input has it. The output
    needs each library that a source or a version names, and with `drop_unused_libraries` no other.

    Given the imports that are `never_throwing`, a function that no exception can pass through
    loses its unwind record. `calls_no_thrower` says, by its name, whether the same holds for all
    that a function of the main input calls through pointers.

    Each export has the `export_version` as its default, which needs a `soname`.

    An `archive` is for a static link. It has no versions, and its shim must keep the thread-local
    data and leave the pointers to that link.

    `lowers_instructions` says, by a function's names, whether those that older chips lack are
    rewritten in it, where that can be done exactly.
    """

    exports: Mapping[str, str]
    policy: CutPolicy
    trap_function: str
    trap_message: str
    file_format: str
    page_size: int
    private_libraries: Collection[str] = ()
    shim: Shim | None = None
    soname: str | None = None
    sources: Mapping[str, Source] = field(default_factory=dict)
    drop_unused_libraries: bool = False
    never_throwing: Collection[str] | None = None
    export_version: str | None = None
    calls_no_thrower: Callable[[str], bool] = lambda _: False
    archive: bool = False
    lowers_instructions: Callable[[Sequence[str]], bool] | None = None
