"""The steps from a selection to a validated slim interpreter, which several commands share."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from resolver_gen.backends.python.bundle import FORMAT_VERSION, BuildRecord, Bundle, make_bundle
from resolver_gen.errors import InputError
from resolver_gen.litert.cuts import facts_of
from resolver_gen.litert.linker import Linker
from resolver_gen.litert.release import Release
from resolver_gen.litert.target import Target
from resolver_gen.manifest import manifest
from resolver_gen.model.records import Model
from resolver_gen.selection import Runtime, Selection, select
from resolver_gen.validate.options import Validation
from resolver_gen.validate.session import Setup, SlimCheck, Stock, extra_imports


@dataclass(frozen=True)
class Plan:
    models: Sequence[Model]
    release: Release
    xnnpack: bool
    keep_all_types: bool
    custom_ops: Collection[str]

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self.release.manifest_key, self.xnnpack, self.custom_ops)

    @cached_property
    def selection(self) -> Selection:
        return select(self.models, self.runtime)

    @cached_property
    def linker(self) -> Linker:
        return Linker(self.release)

    @property
    def trimmed(self) -> bool:
        """Cuts by type rest on reading a release's kernels, so an unknown one gets none."""
        return self.release.tested and not self.keep_all_types

    def bundle(self) -> Bundle:
        selection, release = self.selection, self.release
        facts = facts_of(self.models)
        library = self.linker.link(
            selection.registered, facts, xnnpack=self.xnnpack, keep_all_types=not self.trimmed
        )
        cut = [op.name for op in manifest().ops if op.xnnpack and op.name not in facts]
        record = BuildRecord(
            format=FORMAT_VERSION,
            litert=release.version,
            python=release.python,
            machine=str(release.machine),
            library=library.name,
            xnnpack=self.xnnpack,
            trimmed=self.trimmed,
            ml_dtypes=bool(extra_imports(self.models)),
            custom_ops=[entry.name for entry in selection.delegated + selection.supplied],
            cut_ops=cut if self.xnnpack and self.trimmed else [],
        )
        return make_bundle(self.models, selection, library, record)

    def users(self) -> dict[str, Model]:
        """For each registered op, the smallest model that uses it."""
        registered = {entry.name for entry in self.selection.registered}
        return {
            name: model
            for model in sorted(self.models, key=lambda model: -len(model.data))
            for name in sorted({node.opcode.name for node in model.nodes()} & registered)
        }

    @contextmanager
    def validating(
        self,
        options: Validation,
        target: Target,
        scratch: Path,
        modules: Sequence[str] = ("resolver",),
        *,
        lenient: bool = False,
    ) -> Iterator[SlimCheck]:
        """Start both runtimes' workers. Stock runs while the caller links."""
        release = self.release
        if not release.runs_here and not target.python_command:
            raise InputError(
                f"A build for Python {release.python} on linux-{release.machine} cannot run here, "
                "so it cannot be validated. Give the command that starts that Python with "
                "--target-python, or build with --no-validate."
            )
        supplied = [entry.name for entry in self.selection.supplied]
        setup = Setup(
            self.models, release, self.xnnpack, supplied, target.command(), scratch, lenient
        )
        with Stock(setup, options) as stock, SlimCheck(stock, modules) as check:
            yield check
