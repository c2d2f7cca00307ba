"""Some models, a stock package and the choices that decide what a slim library keeps."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.litert.cuts import Facts, facts_of
from resolver_gen.litert.linker import Core, Linker, SlimLibrary
from resolver_gen.litert.package import StockPackage
from resolver_gen.litert.target import Target
from resolver_gen.model.records import Model
from resolver_gen.selection import Runtime, Selection, select
from resolver_gen.validate.options import Validation
from resolver_gen.validate.stock import Setup, Stock


@dataclass(frozen=True)
class Plan:
    models: Sequence[Model]
    package: StockPackage
    xnnpack: bool
    keep_all_types: bool
    custom_ops: Collection[str]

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

    def link(self, core: Core, only: Collection[str] | None = None) -> SlimLibrary:
        """Link for all of the models' ops, or `only` for some."""
        facts = self.facts if only is None else {name: self.facts[name] for name in only}
        kernels = [entry for entry in self.selection.registered if entry.name in facts]
        return self.linker.link(
            core, kernels, facts, xnnpack=self.xnnpack, keep_all_types=not self.trimmed
        )

    def stock(
        self, options: Validation, target: Target, scratch: Path, *, lenient: bool = False
    ) -> Stock:
        """The reference on the target. It starts to run when it is entered."""
        package = self.package
        if not package.runs_here and not target.python_command:
            raise InputError(
                f"A build for Python {package.python} on linux-{package.machine} cannot run here, "
                "so it cannot be validated. Give the command that starts that Python with "
                "--target-python, or build with --no-validate."
            )
        supplied = [entry.name for entry in self.selection.supplied]
        command = target.command()
        return Stock(
            Setup(self.models, package, self.xnnpack, supplied, command, scratch, lenient), options
        )
