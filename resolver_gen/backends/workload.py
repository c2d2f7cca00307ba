"""Some models, where they will run, and the choices that decide what a slim library keeps."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple, Protocol

from resolver_gen.errors import InputError
from resolver_gen.litert.cuts import Facts, facts_of
from resolver_gen.litert.linker import LibrarySpec, Linker, SlimLibrary
from resolver_gen.litert.package import (
    OLDEST_PYTHON,
    StockPackage,
    find_packages,
    official_package,
    package_here,
)
from resolver_gen.litert.target import Target
from resolver_gen.manifest import manifest
from resolver_gen.model.records import Model
from resolver_gen.model.signatures import narrowed
from resolver_gen.model.spare import SpareOp
from resolver_gen.model.traits import words_for
from resolver_gen.platforms.platform import Platform
from resolver_gen.selection import Runtime, Selection, select
from resolver_gen.shim.api import Api
from resolver_gen.shim.record import ANY_TYPE, FORMAT_VERSION, LibraryRecord
from resolver_gen.text import listed
from resolver_gen.validate.options import Validation
from resolver_gen.validate.stock import Setup, Stock


@dataclass(frozen=True)
class Workload:
    models: Sequence[Model]
    package: StockPackage
    """The source of the machine code."""
    platform: Platform
    """Its destination."""
    xnnpack: bool
    keep_all_types: bool
    custom_ops: Collection[str]
    without_fallback: Collection[str] = ()
    """The ops that only XNNPACK will run."""
    spare_ops: Sequence[SpareOp] = ()
    signatures: Collection[str] = ()
    """The models have been narrowed to these."""
    python_command: Sequence[str] = ()
    """Starts the platform's Python, if that is not this one."""

    @property
    def can_run(self) -> bool:
        return bool(self.python_command) or self.platform.runs_here()

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self.package.release.manifest_key, self.xnnpack, self.custom_ops, slim=True)

    @cached_property
    def selection(self) -> Selection:
        return select(self.models, self.runtime, self.spare_ops, all_versions=True)

    @cached_property
    def facts(self) -> Facts:
        facts = dict(facts_of(self.models))
        for op in self.spare_ops:
            facts[op.name] = {*facts.get(op.name, ()), *op.traits()}
        return facts

    @cached_property
    def types(self) -> dict[str, list[str]]:
        """The types that each op was built for, in the words of `--op`."""
        types = {name: words_for(self.facts[name]) for name in sorted(self.facts)}
        return types | {op.name: [ANY_TYPE] for op in self.spare_ops if not op.types}

    @cached_property
    def linker(self) -> Linker:
        return Linker(self.package.release)

    @property
    def trimmed(self) -> bool:
        """Cuts by type rest on reading a release's kernels, so an unknown one gets none."""
        return self.package.release.tested and not self.keep_all_types

    @property
    def ops_without_kernel(self) -> list[str]:
        """The custom ops in use that XNNPACK or the application has."""
        return [entry.name for entry in self.selection.delegated + self.selection.supplied]

    @property
    def ops_cut_from_xnnpack(self) -> list[str]:
        unused = [op.name for op in manifest().ops if op.xnnpack and op.name not in self.facts]
        return unused if self.xnnpack and self.trimmed else []

    def library_spec(self, api: Api, only: Collection[str] | None = None) -> LibrarySpec:
        """Return the library for all of the models' ops, or `only` for some."""
        facts = self.facts if only is None else {name: self.facts[name] for name in only}
        kernels = [entry for entry in self.selection.registered if entry.name in facts]
        record = LibraryRecord(
            format=FORMAT_VERSION,
            litert=self.package.version,
            platform=self.platform.name,
            xnnpack=self.xnnpack,
            trimmed=self.trimmed,
            ops={entry.name: [entry.min_version, entry.max_version] for entry in kernels},
            custom_ops=self.ops_without_kernel,
            cut_ops=self.ops_cut_from_xnnpack,
            left_out={},
            without_fallback=sorted(self.without_fallback),
            types={name: words for name, words in self.types.items() if name in facts},
            spare_ops=[op.name for op in self.spare_ops],
            signatures=sorted({*self.signatures}),
        )
        return LibrarySpec(api, record, kernels, facts)

    def link(self, api: Api) -> SlimLibrary:
        return self.linker.link(self.library_spec(api))

    def reference(self, scratch: Path) -> StockPackage:
        """Return the stock package that validation runs. It need not be the source.

        A wheel for another Python has the same library, but cannot be imported here.
        """
        package, kind = self.package, self.platform.stock_wheel
        if not self.python_command:
            here = package if package.runs_here else package_here(package.version, scratch)
            return here or package
        if package.source == kind or not package.suits_the_target:
            return package
        folder = Path(mkdtemp(dir=scratch))
        return official_package(kind, package.version, package.python, folder, is_here=False)

    def stock(self, options: Validation, scratch: Path, *, lenient: bool = False) -> Stock:
        """Return the reference for this workload. It starts to run when it is entered."""
        package = self.reference(scratch)
        if not package.runs_here and not package.suits_the_target:
            raise InputError(
                f"Stock LiteRT needs Python {OLDEST_PYTHON} or later, so it cannot be the "
                "reference in that --target-python. Give a newer one, or drop it and use "
                "--self-test."
            )
        supplied = [entry.name for entry in self.selection.supplied]
        command = self.python_command
        return Stock(
            Setup(self.models, package, self.xnnpack, supplied, command, scratch, lenient), options
        )


class LinkedLibrary(NamedTuple):
    workload: Workload
    library: SlimLibrary


class StoredBuild(Protocol):
    """What every slim build records of itself."""

    @property
    def litert(self) -> str: ...
    @property
    def xnnpack(self) -> bool: ...
    @property
    def trimmed(self) -> bool: ...
    @property
    def custom_ops(self) -> list[str]: ...
    @property
    def signatures(self) -> list[str]: ...


def stored_workloads(
    build: StoredBuild,
    platform_names: Sequence[str],
    models: Sequence[Model],
    target: Target,
    scratch: Path,
) -> list[Workload]:
    """Return a workload for each library of an earlier build, with some of its models."""
    targets = replace(target, platform=platform_names, litert_version=build.litert).each()
    delegated = {op.name for op in manifest().ops if op.xnnpack and build.xnnpack}
    models = [narrowed(model, build.signatures) for model in models]
    return [
        Workload(
            models,
            package,
            each.platforms[0],
            build.xnnpack,
            keep_all_types=not build.trimmed,
            custom_ops={*build.custom_ops} - delegated,
            signatures=build.signatures,
            python_command=each.command(),
        )
        for each, package in zip(targets, find_packages(targets, scratch), strict=True)
    ]


def refuse_if_none_runs(workloads: Sequence[Workload]) -> None:
    """Raise if a stored build cannot be verified on this machine.

    Only a library for apps is verified without being run.
    """
    if not any(each.can_run or each.platform.ships_in_apps for each in workloads):
        names = listed(each.platform.name for each in workloads)
        raise InputError(
            f"This build is for {names}, so it cannot run here. Give the command that starts a "
            "Python there with --target-python."
        )
