"""Explains a slim interpreter's size: where the bytes go, and why a function is kept."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import starmap
from pathlib import Path

from resolver_gen import backends
from resolver_gen.api.modes import Mode, compare_modes, deployed
from resolver_gen.api.runtimes import RuntimeInfo, runtimes_in
from resolver_gen.api.stored_size import bytes_by_part
from resolver_gen.backends.slim import Deployment, SlimBackend
from resolver_gen.errors import InputError
from resolver_gen.existing.app.inventory import targets_of
from resolver_gen.existing.c_library import has_record, libraries_in
from resolver_gen.link import Linked
from resolver_gen.litert.link_map import readable_name
from resolver_gen.litert.shares import CORE, SHARED, XNNPACK, count_bytes, owners_of, xnnpack_part
from resolver_gen.litert.target import Target
from resolver_gen.model import spare
from resolver_gen.model.records import Model
from resolver_gen.model.signatures import chosen
from resolver_gen.model.sources import NoModelError, Paths, StrPath, as_paths, find_models, is_app
from resolver_gen.reports import Footprint
from resolver_gen.shim.front_end import kernel_symbol
from resolver_gen.spec import BuildSpec
from resolver_gen.stages import Progress, quiet, stage
from resolver_gen.text import printable
from resolver_gen.validate.options import Validation

MOST_CHAINS = 5
_LEAST_SHOWN = 5000
_BESIDE_THE_LIBRARY = {"python": "resolver.py and notice", "c": "notice"}


@dataclass(frozen=True)
class Part:
    """One part of a build's size.

    `bytes` is what only this part needs.

    For a kernel, `alone` is what its op adds to an empty build, with its share of XNNPACK and of
    the shared code. For a model, it is the size of a build for that model alone.
    """

    name: str
    bytes: int
    alone: int | None = None


@dataclass(frozen=True)
class SizeReport:
    """The parts add up to `bytes`, and those in `xnnpack` to the part of that name.

    Each of `chains` leads from a root to a function asked about. `models` has what each of several
    adds to the others, and `spare_ops` the same.
    `footprints` has each library's totals, and the rest is about the first. With several,
    `modes_by_platform` has the `modes` of each.
    `shapes` has, by model, those of the inputs that `modes` were timed on. `runtimes` are an app's.
    """

    bytes: int
    parts: tuple[Part, ...]
    chains: tuple[tuple[str, ...], ...] = ()
    xnnpack: tuple[Part, ...] = ()
    models: tuple[Part, ...] = ()
    modes: tuple[Mode, ...] = ()
    footprints: tuple[Footprint, ...] = ()
    spare_ops: tuple[Part, ...] = ()
    shapes: dict[str, dict[str, tuple[int, ...]]] = field(default_factory=dict, hash=False)
    runtimes: tuple[RuntimeInfo, ...] = ()
    excluded: tuple[str, ...] = ()
    not_read: tuple[str, ...] = ()
    modes_by_platform: dict[str, tuple[Mode, ...]] = field(default_factory=dict, hash=False)


def size(
    models: Paths,
    *,
    xnnpack: bool = True,
    fallback: bool = True,
    keep_all_types: bool = False,
    custom_ops: Collection[str] = (),
    target: Target = Target(),
    why: str | None = None,
    compare: bool = False,
    format: str | None = None,
    spare_ops: Collection[str] = (),
    signatures: Collection[str] = (),
    exclude: Collection[str] = (),
    inputs: StrPath | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    progress: Progress = quiet,
) -> SizeReport:
    """Break down the build for some models.

    With `why`, trace functions of that name instead. With `compare`, measure each mode instead,
    on `inputs` or at `input_shapes` if given. Given an app, and no target or format, it measures
    for that app's ABIs. If the app holds no model, it gives only the app's runtimes.
    Given one slim C library, archive or xcframework in place of models, it breaks that down.
    """
    if len(paths := as_paths(models)) == 1 and _is_a_build(paths[0]):
        chosen_otherwise = not (xnnpack and fallback) or target != Target() or why is not None
        if any(
            (chosen_otherwise, keep_all_types, custom_ops, compare, format, spare_ops, signatures)
        ):
            raise InputError(
                f"{printable(paths[0])} is a finished build. Give its models, or no option."
            )
        counts = bytes_by_part(libraries_in(paths[0])[0])
        return SizeReport(counts.total(), tuple(starmap(Part, counts.most_common())))
    if (inputs or input_shapes) and not compare:
        raise InputError("--inputs and --input-shape are for timing. Add --compare, or drop them.")
    with stage("Reading the models", progress):
        found = find_models(models, exclude)
        notes = SizeReport(
            0,
            (),
            runtimes=(*runtimes_in(found),),
            excluded=found.exclusions.labels,
            not_read=(*found.not_read(),),
        )
        if notes.runtimes and not found.models:
            return replace(notes, bytes=sum(each.bytes for each in notes.runtimes))
        loaded = chosen(found.all_models(), signatures)
    supplied: dict[str, str | None] = dict.fromkeys(custom_ops)
    if target == Target() and not format and (apps := [*filter(is_app, paths)]):
        target = Target(targets_of(apps))
    form = backends.choose_format(format or None, None, target.platforms[0])
    targets = target.each()
    if not issubclass(form.load(), SlimBackend):
        raise InputError(f"--format {form.name} is text, and has no library to measure. Drop it.")
    if compare and why is not None:
        raise InputError("--why has no meaning with --compare. Drop one of them.")
    spec = BuildSpec(
        models,
        form.output_for(target.platforms[0]),
        form.name,
        xnnpack=xnnpack,
        fallback=fallback,
        keep_all_types=keep_all_types,
        custom_ops=supplied,
        target=targets[0],
        validate=False,
        spare_ops=spare.spare_ops(spare_ops),
        signatures=signatures,
    )
    if compare:
        options = Validation(inputs, input_shapes=input_shapes or {})
        compared = {
            each.platforms[0].name: compare_modes(
                replace(spec, target=each), loaded, options, progress
            )
            for each in sorted(targets, key=lambda each: not each.platforms[0].is_host())
        }
        modes, shapes = next(iter(compared.values()))
        by_platform = {name: (*each,) for name, (each, _) in compared.items() if targets[1:]}
        return replace(
            notes,
            bytes=modes[1].bytes or 0,
            modes=(*modes,),
            shapes=shapes,
            modes_by_platform=by_platform,
        )
    with ExitStack() as stack:
        with stage("Linking", progress):
            deployment, footprint = deployed(spec, loaded, stack)
            total, linked = deployment.installed_bytes, deployment.library.linked
        if why is not None:
            return replace(notes, bytes=total, chains=_chains(linked, why))
        parts, of_xnnpack = _parts(deployment, progress)
        beside = _BESIDE_THE_LIBRARY.get(form.name, "other files")
        parts += [Part(beside, total - len(linked.content))] * (total > len(linked.content))
        by_model = _model_parts(spec, loaded, total, progress) if len(loaded) > 1 else ()
        others = (deployed(replace(spec, target=t), loaded, stack)[1] for t in targets[1:])
        footprints = (footprint, *others)
        by_spare_op = tuple(_spare_parts(spec, loaded, total, progress))
        return replace(
            notes,
            bytes=total,
            parts=(*parts,),
            xnnpack=(*of_xnnpack,),
            models=(*by_model,),
            footprints=footprints,
            spare_ops=by_spare_op,
        )


def _is_a_build(path: Path) -> bool:
    if path.suffix.lower() == ".tflite" or is_app(path) or not has_record(path):
        return False
    with suppress(NoModelError):
        return path.is_file() or not find_models(path)
    return len(libraries_in(path)) == 1


def _parts(deployment: Deployment, progress: Progress) -> tuple[list[Part], list[Part]]:
    """Return the parts of the library, and the parts of XNNPACK in it."""
    workload, linked = deployment.workload, deployment.library.linked
    kernels = {
        entry.name: linked.program.symbol(kernel_symbol(entry))
        for entry in workload.selection.registered
    }
    owners = owners_of(linked, kernels, xnnpack=workload.xnnpack)
    shares = count_bytes(linked, owners.__getitem__)
    inside = count_bytes(linked, lambda a: xnnpack_part(linked, a) if owners[a] == XNNPACK else "")

    def cost(names: list[str]) -> int:
        with stage(f"Linking {' '.join(names) or 'the core'} alone", progress):
            alone = workload.library_spec(deployment.library.spec.api, names)
            return len(workload.linker.relink(alone)[0].draft.content)

    empty = cost([])
    parts = [Part(name, shares[name]) for name in (CORE, XNNPACK, SHARED) if shares[name]]
    parts += [
        Part(name, shares[name], cost([name]) - empty)
        for name in sorted(kernels, key=lambda n: -shares[n])
    ]
    tables = f"{workload.platform.linker_format.title} tables and padding"
    parts.append(Part(tables, len(linked.content) - shares.total()))
    del inside[""]
    large = [Part(name, count) for name, count in inside.most_common() if count >= _LEAST_SHOWN]
    rest = inside.total() - sum(part.bytes for part in large)
    return parts, large + [Part("smaller parts", rest)] * bool(rest)


def _model_parts(
    spec: BuildSpec, all_models: Sequence[Model], total: int, progress: Progress
) -> Iterator[Part]:
    def cost(models: Sequence[Model]) -> int:
        with ExitStack() as stack:
            return deployed(spec, models, stack)[1].bytes

    for model in all_models:
        with stage(f"Linking with and without {model}", progress):
            others = [other for other in all_models if other is not model]
            yield Part(model.label, total - cost(others), cost([model]))


def _spare_parts(
    spec: BuildSpec, models: Sequence[Model], total: int, progress: Progress
) -> Iterator[Part]:
    for op in spec.spare_ops:
        without = replace(spec, spare_ops=[other for other in spec.spare_ops if other != op])
        with stage(f"Linking without {op.name}", progress), ExitStack() as stack:
            yield Part(op.name, total - deployed(without, models, stack)[1].bytes)


def _chains(linked: Linked, wanted: str) -> tuple[tuple[str, ...], ...]:
    program, why_live = linked.program, linked.marks.why_live
    names = {atom: readable_name(linked, atom) for atom in why_live if atom.start in program.names}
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
        while earlier := why_live[chain[-1]]:
            chain.append(earlier)
        chains.append(tuple(readable_name(linked, atom) for atom in reversed(chain)))
    return tuple(chains)
