"""Some models, a stock package and the choices that decide what a slim library keeps."""

import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from resolver_gen.errors import InputError
from resolver_gen.link import Runner
from resolver_gen.litert.cuts import Facts, facts_of
from resolver_gen.litert.linker import Core, Linker, Order, SlimLibrary
from resolver_gen.litert.package import StockPackage, find_package
from resolver_gen.litert.target import Target
from resolver_gen.manifest import manifest
from resolver_gen.model.records import Model
from resolver_gen.platforms.platform import Platform
from resolver_gen.selection import Runtime, Selection, select
from resolver_gen.validate.options import Validation
from resolver_gen.validate.stock import Setup, Stock


@dataclass(frozen=True)
class Plan:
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

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self.package.release.manifest_key, self.xnnpack, self.custom_ops)

    @cached_property
    def selection(self) -> Selection:
        return select(self.models, self.runtime)

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.models)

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

    def order(self, core: Core, only: Collection[str] | None = None) -> Order:
        """The library for all of the models' ops, or `only` for some."""
        facts = self.facts if only is None else {name: self.facts[name] for name in only}
        kernels = [entry for entry in self.selection.registered if entry.name in facts]
        return Order(
            core,
            self.platform,
            kernels,
            facts,
            self.xnnpack,
            not self.trimmed,
            self.without_fallback,
        )

    def link(self, core: Core, run_check: Runner = operator.call) -> SlimLibrary:
        return self.linker.link(self.order(core), run_check)

    def stock(
        self, options: Validation, target: Target, scratch: Path, *, lenient: bool = False
    ) -> Stock:
        """The reference on the target. It starts to run when it is entered."""
        package = self.package
        if not package.runs_here and not target.python_command:
            raise InputError(
                f"LiteRT for Python {package.python} on linux-{package.machine} cannot run here, "
                "so this build cannot be validated. Give the command that starts that Python "
                "with --target-python, or build with --no-validate."
            )
        supplied = [entry.name for entry in self.selection.supplied]
        command = target.command()
        return Stock(
            Setup(self.models, package, self.xnnpack, supplied, command, scratch, lenient), options
        )


class StoredBuild(Protocol):
    """What every slim build records of itself."""

    @property
    def litert(self) -> str: ...
    @property
    def machine(self) -> str: ...
    @property
    def xnnpack(self) -> bool: ...
    @property
    def trimmed(self) -> bool: ...
    @property
    def custom_ops(self) -> list[str]: ...


def stored_plan(
    build: StoredBuild, models: Sequence[Model], target: Target, scratch: Path
) -> tuple[Plan, Target]:
    """The plan and the target of an earlier build, for some of its models."""
    target = replace(target, platform=f"linux-{build.machine}", litert_version=build.litert)
    delegated = {op.name for op in manifest().ops if op.xnnpack and build.xnnpack}
    supplied = {*build.custom_ops} - delegated
    package = find_package(target, scratch)
    platform = target.destination(build.machine)
    return Plan(models, package, platform, build.xnnpack, not build.trimmed, supplied), target
