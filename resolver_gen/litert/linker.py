"""Links a slim library: what a back end calls of LiteRT, and the selected kernels."""

import gc
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from resolver_gen.link import Linked, LinkError, Program, Request, Shim, survey
from resolver_gen.litert.cache import Entry
from resolver_gen.litert.cuts import Facts, Policy
from resolver_gen.litert.portable import link_portably
from resolver_gen.litert.registrations import edges_to_invoke
from resolver_gen.litert.release import LIBRARY, Release, cannot_relink
from resolver_gen.litert.requirements import Requirements
from resolver_gen.litert.system import never_throwing, system_sources
from resolver_gen.selection import Registration

XNNPACK_ENTRY = re.compile("_ZN6tflite26MaybeCreateXNNPACKDelegate|TfLiteXNNPackDelegate")
_TRAP_FUNCTION = "shim_trap"
_TRAP_MESSAGE = (
    "this model reached code that resolver-gen left out. "
    "Regenerate it with --keep-all-types, and report this."
)


class Frontend(ABC):
    """Native code of ours that goes into the library, and registers the kernels itself."""

    @abstractmethod
    def bindings(self, program: Program) -> Mapping[str, str | None]:
        """What it calls in LiteRT. Raise `LinkError` if it cannot work with this library."""

    @abstractmethod
    def shim(
        self,
        bindings: Mapping[str, str | None],
        kernels: Sequence[Registration],
        left_out: dict[str, list[str]],
    ) -> Shim: ...


@dataclass(frozen=True)
class Core:
    """What a back end needs of the library besides kernels, and what it gives the library.

    `exports` maps each public name to a symbol of the frontend, or else of LiteRT. With
    `exports_kernels`, each kernel is exported too, for the host to register.
    """

    exports: Mapping[str, str]
    frontend: Frontend
    soname: str | None = None
    exports_kernels: bool = False


@dataclass(frozen=True)
class SlimLibrary:
    """`left_out` has, for each op and for any, the traits that would need what was cut."""

    linked: Linked
    left_out: dict[str, list[str]]

    @property
    def content(self) -> bytes:
        return self.linked.content

    @property
    def _requirements(self) -> Requirements:
        return Requirements(self.linked.imports, self.linked.program.arch.name)

    @property
    def needs(self) -> tuple[str, ...]:
        """What the system must have, in words."""
        return self._requirements.needs

    @property
    def glibc(self) -> str:
        """The oldest glibc that it loads on."""
        return self._requirements.glibc

    @property
    def platform_tags(self) -> tuple[str, ...]:
        """The wheel tags that it meets."""
        return self._requirements.platform_tags


def kernel_symbol(entry: Registration) -> str:
    namespace = "7builtin" if entry.opcode.kind == "builtin" else "6custom"
    return f"_ZN6tflite3ops{namespace}{len(entry.kernel)}{entry.kernel}Ev"


class Linker:
    """Makes slim libraries from one release."""

    def __init__(self, release: Release) -> None:
        self._release = release
        with self._linking():
            if not (release.folder / LIBRARY).is_file():
                raise LinkError(f"it has no {LIBRARY}")
            library = (release.folder / LIBRARY).read_bytes()
            self._cached = Entry(library)
            known = self._cached.read()
            self.program = Program(library, known=known)
            self._matches: dict[str, list[int]] = json.loads(known.get("matches", "{}"))
        self._private = {path.name for path in release.folder.glob("*.so")}

    @contextmanager
    def _linking(self) -> Iterator[None]:
        # Linking makes a million small objects and no cycles; collecting would double its time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        except (LinkError, OSError) as error:
            raise cannot_relink(self._release, error) from None
        finally:
            if collecting:
                gc.enable()

    def link(
        self,
        core: Core,
        kernels: Sequence[Registration],
        facts: Facts,
        *,
        xnnpack: bool,
        keep_all_types: bool,
        without_fallback: Collection[str] = (),
    ) -> SlimLibrary:
        symbols = {entry.kernel: kernel_symbol(entry) for entry in kernels}
        dropped = {kernel_symbol(entry) for entry in kernels if entry.name in without_fallback}
        with self._linking():
            traps = edges_to_invoke(self.program, dropped, {*symbols.values()} - dropped)
            policy = Policy(facts, xnnpack=xnnpack, keep_all_types=keep_all_types, traps=traps, matches=self._matches)
            # The shim must be told what is left out, which is known only once the cuts are met.
            bindings = core.frontend.bindings(self.program)
            survey(self.program, [*filter(None, bindings.values()), *symbols.values()], policy)
            told = policy.left_out()
            request = Request(
                {**core.exports, **(symbols if core.exports_kernels else {})},
                policy,
                _TRAP_FUNCTION,
                _TRAP_MESSAGE,
                self._private,
                core.frontend.shim(bindings, kernels, told),
                core.soname,
                never_throwing=None if keep_all_types else never_throwing(self.program.arch.name),
            )
            linked = link_portably(self.program, request)
            _refuse_private_imports(linked)
            if told != policy.left_out():
                raise LinkError("it has cuts that the survey did not meet")
            if tables := self.program.learnt():
                self._cached.write(tables | {"matches": json.dumps(self._matches).encode()})
        return SlimLibrary(linked, policy.left_out())


def _refuse_private_imports(linked: Linked) -> None:
    known = system_sources(linked.program.arch.name)
    for symbol in sorted(linked.imports):
        if not (symbol.version or symbol.is_weak or symbol.name in known):
            raise LinkError(f"it takes {symbol.name} from another library of the package")
