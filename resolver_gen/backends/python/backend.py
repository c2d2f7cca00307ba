"""Builds `resolver.py` and its library."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from resolver_gen.backends.python.bundle import CLIENT, NOTICE, Bundle, make_bundle
from resolver_gen.backends.python.core import OLDEST_PYTHON, python_core, refuse_old_python
from resolver_gen.backends.python.minimal import check_lines
from resolver_gen.backends.python.names import import_warning, refuse_unimportable
from resolver_gen.backends.python.record import LIBRARY_NAME, libraries_named_by
from resolver_gen.backends.self_test import self_test_data
from resolver_gen.backends.slim import Deployment, SlimBackend
from resolver_gen.existing.python_resolver import registered_lines
from resolver_gen.existing.source import parse_python
from resolver_gen.litert.linker import Core
from resolver_gen.output.render import render
from resolver_gen.selection import Runtime, Selection
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.verdict import Evidence


class InterpreterBackend(SlimBackend):
    """A slim Python interpreter, however it is packed."""

    def resolver_name(self) -> str | None:
        """The file that a self-test imports, unless the interpreter is installed."""
        return None

    def select(self) -> tuple[Runtime, Selection]:
        refuse_old_python(self.spec.target.python)
        return super().select()

    def core(self) -> Core:
        return python_core(self.plan)

    @cached_property
    def bundle(self) -> Bundle:
        return make_bundle(self.plan, self.library, embed=self.spec.embed)

    def run_models(self) -> Evidence:
        evidence, path = super().run_models(), self.spec.output
        head = self.bundle.resolver.decode().partition("\nBUILD = ")[0]
        lines = registered_lines(parse_python(head, path), path)
        check_lines(lines, self.check.worker, evidence, all_models=True)
        return evidence

    def self_test(self, baselines: Sequence[Baseline], *, foreign: bool) -> dict[Path, bytes]:
        return {
            self.self_test_script.with_suffix(".npz"): self_test_data(baselines, foreign=foreign),
            self.self_test_script: render(
                "self_test.py", client="python", subject=self.resolver_name()
            ),
        }


class PythonBackend(InterpreterBackend):
    client = CLIENT

    def resolver_name(self) -> str:
        return self.spec.output.name

    @property
    def self_test_script(self) -> Path:
        return self.spec.output.parent / f"{self.spec.output.stem}_selftest.py"

    @property
    def _real_output(self) -> Path:
        """A resolver looks for its library beside the file that a link leads to."""
        output = self.spec.output
        return Path(os.path.realpath(output)) if output.is_symlink() else output

    def outputs(self) -> list[Path]:
        return [self.spec.output, self._real_output.parent / NOTICE, *super().outputs()]

    def recognises(self, path: Path, text: str) -> bool:
        return bool(LIBRARY_NAME.fullmatch(path.name)) or super().recognises(path, text)

    def select(self) -> tuple[Runtime, Selection]:
        refuse_unimportable(self.spec.output, force=self.spec.force)
        return super().select()

    def deploy(self) -> Deployment:
        bundle, output = self.bundle, self._real_output
        files = {output.with_name(name): data for name, data in bundle.files(output.name).items()}
        return Deployment(files, bundle.files("resolver.py"), bundle.record.library, OLDEST_PYTHON)

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        yield from filter(None, [import_warning(self.spec.output)])
        if not self.spec.embed and (self.spec.output.parent / "__init__.py").is_file():
            yield (
                "the output is in a package, and setuptools leaves *.so out of one unless it is "
                "package-data. List it there, or build with --embed"
            )

    def superseded(self) -> Iterable[Path]:
        """The library that the old resolver named, unless another resolver here names it too."""
        output = self._real_output
        libraries = libraries_named_by(output)
        for script in output.parent.glob("*.py") if libraries else ():
            if os.path.realpath(script) != os.path.realpath(output):
                libraries -= libraries_named_by(script)
        return [output.with_name(name) for name in libraries]
