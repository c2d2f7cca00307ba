"""Links a slim library: what a back end calls of LiteRT, and the selected kernels."""

import gc
import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property

from resolver_gen.link import (
    Binary,
    Linked,
    LinkError,
    LinkOptions,
    Source,
    UncheckedLink,
    read_binary,
    read_library,
    survey,
)
from resolver_gen.litert.cache import CacheEntry
from resolver_gen.litert.chips import check_chips, is_unguarded, oldest_chip
from resolver_gen.litert.cuts import Facts, Matches, Policy
from resolver_gen.litert.registrations import Edge, edges_to_invoke
from resolver_gen.litert.release import Release, cannot_relink
from resolver_gen.platforms import platforms
from resolver_gen.platforms.libc import Libc
from resolver_gen.platforms.platform import Platform, Requirements
from resolver_gen.selection import Registration
from resolver_gen.shim import front_end
from resolver_gen.shim.api import Api
from resolver_gen.shim.front_end import kernel_symbol
from resolver_gen.shim.overrides import link_portably
from resolver_gen.shim.record import STORED_RECORD, LibraryRecord

_TRAP_MESSAGE = (
    "this model reached code that resolver-gen left out. Regenerate it with --keep-all-types, and "
    "report this."
)
_WITHOUT_CALLBACKS = re.compile(
    "_ZNK?(3ruy|5Eigen|14EigenForTFLite|8gemmlowp|11fl(at|ex)buffers|6tflite2[01]VerifyBuiltinOptions)"
)


@dataclass(frozen=True)
class LibrarySpec:
    """All that decides a slim library, besides the release. The link adds what is `left_out`."""

    api: Api
    record: LibraryRecord
    kernels: Sequence[Registration]
    facts: Facts

    @property
    def platform(self) -> Platform:
        return platforms()[self.record.platform]

    def policy(self, traps: Collection[Edge] = (), matches: Matches | None = None) -> Policy:
        xnnpack, whole = self.record.xnnpack, not self.record.trimmed
        return Policy(
            self.facts, xnnpack=xnnpack, keep_all_types=whole, traps=traps, matches=matches
        )

    def cache_key(self) -> tuple[object, ...]:
        facts = {op: sorted(self.facts[op]) for op in sorted(self.facts)}
        return self.api, front_end.bound_shim({}, self.record, self.kernels), facts


@dataclass(frozen=True)
class SlimLibrary:
    """A library that may be run and measured, but not yet published.

    `left_out` has, for each op and for any, the traits that would need what was cut.
    """

    content: bytes
    spec: LibrarySpec
    left_out: dict[str, list[str]]
    link: Callable[[], Linked]
    """Gives where everything in it came from. One from the cache is linked again for that."""
    structural_check: Callable[[], None]

    def verify(self) -> "VerifiedLibrary":
        """Run the structural check, unless it has passed before."""
        self.structural_check()
        return VerifiedLibrary(self.content, self.spec, self.left_out, self.link, lambda: None)

    @cached_property
    def linked(self) -> Linked:
        return self.link()

    @cached_property
    def loadable(self) -> bytes:
        return loadable(self.content, self.spec.platform)

    @cached_property
    def requirements(self) -> Requirements:
        platform = self.spec.platform
        found = platform.requirements({*read_library(self.loadable).imports.values()})
        (record,) = STORED_RECORD.findall(self.content)
        chips = [chip.needs for chip in platform.chips if chip.name == json.loads(record)["chip"]]
        return replace(found, needs=(*found.needs, *chips))


class VerifiedLibrary(SlimLibrary):
    """A library that has passed its structural check. Only `verify` makes one."""


def loadable(content: bytes, platform: Platform) -> bytes:
    """Return a shared library as it is, or an archive linked into one."""
    if not platform.linker_format.is_archive(content):
        return content
    sources = {name: Source(*origin) for name, origin in platform.libc.origins.items()}
    return platform.linker_format.link_archive(
        content, platform.page_size, sources, platform.libc.cxx_runtime, platform.c_library_name
    )


class Linker:
    """Makes slim libraries from one release.

    The cache keeps what has been decoded of its library, which serves any model, and each slim
    library that has passed its check, which serves models with the same ops and traits.
    """

    def __init__(self, release: Release) -> None:
        self._release = release
        with self._linking():
            if not release.library.is_file():
                raise LinkError(f"it has no {release.library.name}")
            self._library = release.library.read_bytes()
        self._hash = hashlib.sha256(self._library).hexdigest()
        self._private = sorted(path.name for path in release.folder.glob("*.so"))
        self._matches: Matches = {}

    @cached_property
    def binary(self) -> Binary:
        with self._linking():
            binary = read_binary(self._library)
        known = CacheEntry("analysis", self._hash).read()
        binary.load_analysis(known)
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

    def link(self, spec: LibrarySpec) -> SlimLibrary:
        entry = CacheEntry("libraries", self._hash, self._private, *spec.cache_key())
        if stored := entry.read():
            left_out = json.loads(stored["left_out"])
            return SlimLibrary(
                stored["library"], spec, left_out, lambda: self.relink(spec)[0].draft, lambda: None
            )
        unchecked, left_out = self.relink(spec)

        @cache
        def check_and_store() -> None:
            with self._linking():
                content = unchecked.verify().content
            entry.write({"library": content, "left_out": json.dumps(left_out).encode()})

        draft = unchecked.draft
        return SlimLibrary(draft.content, spec, left_out, lambda: draft, check_and_store)

    def relink(self, spec: LibrarySpec) -> tuple[UncheckedLink, dict[str, list[str]]]:
        """Link without the cache. Return the result, and the traits that it leaves out."""
        api, record, binary, libc = spec.api, spec.record, self.binary, spec.platform.libc
        symbols = {entry.kernel: kernel_symbol(entry) for entry in spec.kernels}
        dropped = {symbols[e.kernel] for e in spec.kernels if e.name in record.without_fallback}
        with self._linking():
            traps = edges_to_invoke(binary, dropped, {*symbols.values()} - dropped)
            policy = spec.policy(traps, self._matches)
            # The shim's table says what is left out, which is known only once the cuts are met.
            bindings = front_end.bindings(binary, xnnpack=record.xnnpack)
            kept = survey(binary, [*filter(None, bindings.values()), *symbols.values()], policy)
            left_out, chips = policy.left_out(), spec.platform.chips
            chip = oldest_chip(binary, kept, chips) if chips else None
            record = replace(record, left_out=left_out, chip=chip.name if chip else "")
            options = LinkOptions(
                {**api.exports, **(symbols if api.exports_kernels else {})},
                policy,
                front_end.TRAP_FUNCTION,
                _TRAP_MESSAGE,
                spec.platform.file_format,
                spec.platform.page_size,
                self._private,
                front_end.bound_shim(bindings, record, spec.kernels),
                api.soname,
                never_throwing=libc.never_throwing if record.trimmed else None,
                export_version=api.version,
                calls_no_thrower=lambda name: not libc.may_throw and _calls_no_thrower(name),
                archive=api.archive,
                lowers_instructions=is_unguarded if chips else None,
            )
            unchecked = link_portably(binary, options, libc)
            linked = unchecked.draft
            for objection in spec.platform.objections(loadable(linked.content, spec.platform)):
                raise LinkError(f"{spec.platform.name} would not load the result: {objection}")
            _refuse_unknown_imports(linked, libc)
            if chip:
                check_chips(linked, chip, chips)
            if left_out != policy.left_out():
                raise LinkError("it has cuts that the survey did not meet")
        if tables := binary.dump_analysis():
            matches = json.dumps(self._matches).encode()
            CacheEntry("analysis", self._hash).write(tables | {"matches": matches})
        return unchecked, left_out


def _calls_no_thrower(function: str) -> bool:
    """Return whether no exception can come from what a function calls through pointers.

    It holds if an exception starts only in a client's callback, since some libraries are given
    none. They are those in C (XNNPACK, KleidiAI, pthreadpool and cpuinfo), and a few in C++.
    """
    is_c = not function.startswith(("_Z", "TfLite", "LiteRt", "__"))
    return is_c or bool(_WITHOUT_CALLBACKS.match(function))


def _refuse_unknown_imports(linked: Linked, libc: Libc) -> None:
    for symbol in sorted(linked.imports):
        if not (symbol.version or symbol.is_weak or symbol.name in libc.origins):
            raise LinkError(f"it imports {symbol.name}, which the system is not known to have")
