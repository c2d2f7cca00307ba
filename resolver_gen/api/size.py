"""Explains a slim interpreter's size: where the bytes go, and why a function is kept."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from resolver_gen import backends
from resolver_gen.backends.slim import SlimBackend
from resolver_gen.errors import InputError
from resolver_gen.link import Area, Atom, Graph, Linked
from resolver_gen.litert.link_map import readable_name
from resolver_gen.litert.linker import XNNPACK_ENTRY, kernel_symbol
from resolver_gen.litert.target import Target
from resolver_gen.model.sources import Paths, open_models
from resolver_gen.scratch import scratch_folder
from resolver_gen.spec import BuildSpec
from resolver_gen.stages import Progress, quiet, stage
from resolver_gen.text import printable

MOST_CHAINS = 5
_BESIDE_THE_LIBRARY = {"python": "resolver.py and notice", "c": "notice"}


@dataclass(frozen=True)
class Part:
    """`bytes` is what only this part needs.

    For a kernel, `alone` is what its op adds to an empty build, with its share of XNNPACK and of
    the shared code.
    """

    name: str
    bytes: int
    alone: int | None = None


@dataclass(frozen=True)
class SizeReport:
    """The parts add up to `bytes`. Each of `chains` leads from a root to a function asked about."""

    bytes: int
    parts: tuple[Part, ...]
    chains: tuple[tuple[str, ...], ...] = ()


def size(
    models: Paths,
    *,
    xnnpack: bool = True,
    fallback: bool = True,
    keep_all_types: bool = False,
    custom_ops: Collection[str] = (),
    target: Target = Target(),
    why: str | None = None,
    format: str = "python",
    progress: Progress = quiet,
) -> SizeReport:
    """Break down the build for some models. With `why`, trace functions of that name instead."""
    supplied: dict[str, str | None] = dict.fromkeys(custom_ops)
    form = backends.named(format)
    if not issubclass(form.load(), SlimBackend):
        raise InputError(f"--format {form.name} is text, and has no library to measure. Drop it.")
    spec = BuildSpec(
        models, Path(form.default_output), format, xnnpack, keep_all_types, supplied, target, False, fallback=fallback
    )
    with stage("Reading the models", progress):
        loaded = open_models(models)
    with scratch_folder() as scratch, ExitStack() as workers, stage("Linking", progress):
        backend: SlimBackend = form.load()(spec, loaded, scratch, workers)
        _, selection = backend.select()
        backend.link()
        total = sum(map(len, backend.deploy().installed.values()))
    linked = backend.library.linked
    if why is not None:
        return SizeReport(total, (), _chains(linked, why))
    kernels = {
        entry.name: linked.program.symbol(kernel_symbol(entry)) for entry in selection.registered
    }
    shares = _shares(linked, kernels, xnnpack=xnnpack)

    def cost(names: list[str]) -> int:
        with stage(f"Linking {' '.join(names) or 'the core'} alone", progress):
            return len(backend.plan.link(backend.core(), names).content)

    empty, library = cost([]), len(linked.content)
    parts = [
        Part(name, shares[name])
        for name in ("core", "XNNPACK", "shared by kernels")
        if shares[name]
    ]
    parts += [
        Part(name, shares[name], cost([name]) - empty)
        for name in sorted(kernels, key=lambda n: -shares[n])
    ]
    parts.append(Part("ELF tables and padding", library - shares.total()))
    parts.append(Part(_BESIDE_THE_LIBRARY.get(format, "other files"), total - library))
    return SizeReport(total, tuple(parts))


def _reach(graph: Graph, roots: Iterable[Atom], barrier: Collection[Atom] = ()) -> set[Atom]:
    found, pending = set(), list(roots)
    while pending:
        atom = pending.pop()
        if atom not in found and atom not in barrier:
            found.add(atom)
            pending += [ref.atom for ref in graph[atom]]
    return found


def _shares(linked: Linked, kernels: dict[str, Atom], *, xnnpack: bool) -> Counter[str]:
    roots = [*({*linked.exports.values()} - {*kernels.values()}), *linked.marks.constructors]
    entries = (atom for atom in linked.graph if XNNPACK_ENTRY.match(linked.program.name(atom)))
    delegate = {*entries} if xnnpack else set()  # Without it, the shim's entries only refuse.
    owners = dict.fromkeys(_reach(linked.graph, roots, {*delegate, *kernels.values()}), "core")
    core = set(owners)
    for name, root in kernels.items():
        for atom in _reach(linked.graph, [root], core):
            owners[atom] = "shared by kernels" if atom in owners else name
    shares: Counter[str] = Counter()
    counted_to = 0
    for atom, address in sorted(linked.addresses.items(), key=lambda item: item[1]):
        if atom.area is not Area.BSS:  # Atoms of data may overlap, and each byte counts once.
            shares[owners.get(atom, "XNNPACK")] += max(
                0, address + atom.size - max(address, counted_to)
            )
            counted_to = max(counted_to, address + atom.size)
    return shares


def _chains(linked: Linked, wanted: str) -> tuple[tuple[str, ...], ...]:
    program, keeper = linked.program, linked.marks.keeper
    names = {atom: readable_name(linked, atom) for atom in keeper if atom.start in program.names}
    matches = [
        a
        for a, name in names.items()
        if wanted in name or wanted in " ".join(program.names[a.start])
    ]
    if not matches:
        raise InputError(
            f"This build keeps no function whose name holds '{printable(wanted)}'. "
            "--link-map lists those that it keeps."
        )
    chains = []
    for match in sorted(matches, key=lambda atom: (len(names[atom]), atom))[:MOST_CHAINS]:
        chain = [match]
        while earlier := keeper[chain[-1]]:
            chain.append(earlier)
        chains.append(tuple(readable_name(linked, atom) for atom in reversed(chain)))
    return tuple(chains)
