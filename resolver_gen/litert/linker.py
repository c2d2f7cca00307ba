"""Links a slim library: what a back end calls of LiteRT, and the selected kernels."""

import gc
import hashlib
import json
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from resolver_gen.link import (
    Binary,
    Linked,
    LinkError,
    LinkOptions,
    Runner,
    SharedObject,
    Shim,
    survey,
)
from resolver_gen.litert.cache import Entry
from resolver_gen.litert.cuts import Facts, Policy
from resolver_gen.litert.portable import link_portably
from resolver_gen.litert.registrations import edges_to_invoke
from resolver_gen.litert.release import LIBRARY, Release, cannot_relink
from resolver_gen.platforms.libc import Libc
from resolver_gen.platforms.platform import Platform, Requirements
from resolver_gen.selection import Registration

_TRAP_FUNCTION = "shim_trap"
_TRAP_MESSAGE = (
    "this model reached code that resolver-gen left out. "
    "Regenerate it with --keep-all-types, and report this."
)


class Frontend(ABC):
    """Native code of ours that goes into the library, and registers the kernels itself."""

    @abstractmethod
    def bindings(self, binary: Binary) -> Mapping[str, str | None]:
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

    content: bytes
    platform: Platform
    left_out: dict[str, list[str]]
    link: Callable[[], Linked]
    """Gives where everything in it came from. One from the cache is linked again for that."""

    @cached_property
    def linked(self) -> Linked:
        return self.link()

    @cached_property
    def requirements(self) -> Requirements:
        return self.platform.requirements({*SharedObject(self.content).imports.values()})


def kernel_symbol(entry: Registration) -> str:
    namespace = "7builtin" if entry.opcode.kind == "builtin" else "6custom"
    return f"_ZN6tflite3ops{namespace}{len(entry.kernel)}{entry.kernel}Ev"


@dataclass(frozen=True)
class Order:
    """All that decides a slim library, besides the release."""

    core: Core
    platform: Platform
    kernels: Sequence[Registration]
    facts: Facts
    xnnpack: bool
    keep_all_types: bool
    without_fallback: Collection[str] = ()

    def described(self) -> tuple[object, ...]:
        core, facts = self.core, {op: sorted(self.facts[op]) for op in sorted(self.facts)}
        shim = core.frontend.shim({}, self.kernels, {})
        modes = self.xnnpack, self.keep_all_types, sorted(self.without_fallback)
        return (
            core.exports,
            core.soname,
            core.exports_kernels,
            self.platform.name,
            shim,
            facts,
            modes,
        )


class Linker:
    """Makes slim libraries from one release.

    The cache keeps what has been decoded of its library, which serves any model, and each slim
    library that has passed its check, which serves models with the same ops and traits.
    """

    def __init__(self, release: Release) -> None:
        self._release = release
        with self._linking():
            if not (release.folder / LIBRARY).is_file():
                raise LinkError(f"it has no {LIBRARY}")
            self._library = (release.folder / LIBRARY).read_bytes()
        self._hash = hashlib.sha256(self._library).hexdigest()
        self._private = sorted(path.name for path in release.folder.glob("*.so"))
        self._matches: dict[str, list[int]] = {}

    @cached_property
    def binary(self) -> Binary:
        with self._linking():
            binary = Binary(self._library)
        known = Entry("analysis", self._hash).read()
        binary.recall(known)
        self._matches |= json.loads(known.get("matches", "{}"))
        return binary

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

    def link(self, order: Order, run_check: Runner = operator.call) -> SlimLibrary:
        """`run_check` may put the link's check off, but it must pass before the library ships."""
        entry = Entry("libraries", self._hash, self._private, *order.described())
        if stored := entry.read():
            left_out = json.loads(stored["left_out"])
            return SlimLibrary(
                stored["library"], order.platform, left_out, lambda: self.relink(order)[0]
            )
        checks: list[Callable[[], None]] = []
        linked, left_out = self.relink(order, checks.append)

        def check_and_store() -> None:
            with self._linking():
                for check in checks:
                    check()
            entry.write({"library": linked.content, "left_out": json.dumps(left_out).encode()})

        run_check(check_and_store)
        return SlimLibrary(linked.content, order.platform, left_out, lambda: linked)

    def relink(
        self, order: Order, run_check: Runner = operator.call
    ) -> tuple[Linked, dict[str, list[str]]]:
        """Link, whatever the cache holds. Give the result, and what it leaves out."""
        core, kernels, binary = order.core, order.kernels, self.binary
        libc = order.platform.libc
        symbols = {entry.kernel: kernel_symbol(entry) for entry in kernels}
        dropped = {
            kernel_symbol(entry) for entry in kernels if entry.name in order.without_fallback
        }
        with self._linking():
            policy = Policy(
                order.facts,
                xnnpack=order.xnnpack,
                keep_all_types=order.keep_all_types,
                traps=edges_to_invoke(binary, dropped, {*symbols.values()} - dropped),
                matches=self._matches,
            )
            # The shim must be told what is left out, which is known only once the cuts are met.
            bindings = core.frontend.bindings(binary)
            survey(binary, [*filter(None, bindings.values()), *symbols.values()], policy)
            told = policy.left_out()
            options = LinkOptions(
                {**core.exports, **(symbols if core.exports_kernels else {})},
                policy,
                _TRAP_FUNCTION,
                _TRAP_MESSAGE,
                order.platform.page_size,
                self._private,
                core.frontend.shim(bindings, kernels, told),
                core.soname,
                never_throwing=None if order.keep_all_types else libc.never_throwing,
            )
            linked = link_portably(binary, options, libc, run_check)
            _refuse_private_imports(linked, libc)
            if told != policy.left_out():
                raise LinkError("it has cuts that the survey did not meet")
        if tables := binary.learnt():
            matches = json.dumps(self._matches).encode()
            Entry("analysis", self._hash).write(tables | {"matches": matches})
        return linked, told


def _refuse_private_imports(linked: Linked, libc: Libc) -> None:
    for symbol in sorted(linked.imports):
        if not (symbol.version or symbol.is_weak or symbol.name in libc.origins):
            raise LinkError(f"it takes {symbol.name} from another library of the package")
