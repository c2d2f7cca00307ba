"""Builds `resolver.py` and its libraries."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from resolver_gen.backends.base import Product
from resolver_gen.backends.python import PythonOptions
from resolver_gen.backends.python.api import OLDEST_PYTHON, python_api
from resolver_gen.backends.python.bundle import CLIENT, make_bundle
from resolver_gen.backends.python.minimal import check_lines
from resolver_gen.backends.python.names import import_warning, refuse_unimportable
from resolver_gen.backends.self_test import self_test_data
from resolver_gen.backends.slim import NOTICE, Deployment, SlimBackend, SlimSelected
from resolver_gen.backends.workload import LinkedLibrary, Workload
from resolver_gen.errors import InputError
from resolver_gen.existing.build_record import LIBRARY_NAME, libraries_named_by
from resolver_gen.existing.python_resolver import registered_lines
from resolver_gen.existing.source import parse_python
from resolver_gen.output.publish import place_of
from resolver_gen.output.render import render
from resolver_gen.platforms.platform import Platform
from resolver_gen.shim.api import Api
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.verdict import Evidence


class InterpreterBackend(SlimBackend):
    """A slim Python interpreter, however it is packed."""

    @property
    def installed_resolver(self) -> str:
        return "resolver.py"

    def resolver_name(self) -> str | None:
        """Return the file that a self-test imports, unless the interpreter is installed."""
        return None

    def select(self) -> SlimSelected:
        for platform in (each for each in self.target.platforms if not each.runs_python):
            raise InputError(
                f"--format {self.spec.format} needs Python, which {platform.system} lacks. For "
                f"{platform.system}, name a folder or a {platform.library_suffix} file as the "
                "output."
            )
        return super().select()

    def api(self, platform: Platform) -> Api:
        return python_api()

    def run_models(self, check: SlimCheck, deployment: Deployment) -> Evidence:
        evidence, path = check.run(deployment.installed), self.spec.output
        head = deployment.installed[self.installed_resolver].decode().partition("\nBUILD = ")[0]
        lines = registered_lines(parse_python(head, path), path)
        check_lines(
            lines, check.worker, evidence, deployment.library.spec.record.spare_ops, all_models=True
        )
        return evidence

    def self_test(self, baselines: Sequence[Baseline], *, foreign: bool) -> dict[Path, bytes]:
        return {
            self.self_test_script.with_suffix(".npz"): self_test_data(baselines, foreign=foreign),
            self.self_test_script: render(
                "self_test.py",
                client="python",
                subject=self.resolver_name(),
                module=self.client.modules[0],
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

    def library_outputs(self) -> list[Path]:
        return [self.spec.output, self._real_output.parent / NOTICE]

    def recognises(self, path: Path, text: str) -> bool:
        return bool(LIBRARY_NAME.fullmatch(path.name)) or super().recognises(path, text)

    def select(self) -> SlimSelected:
        refuse_unimportable(self.spec.output, force=self.spec.force)
        return super().select()

    def deploy(self, libraries: Sequence[LinkedLibrary]) -> list[Deployment]:
        bundle = make_bundle(libraries, embed=PythonOptions(**self.spec.options).embed)
        output, deployments = self._real_output, []
        for workload, library in libraries:
            platform = workload.platform.name
            files = {
                output.with_name(n): data for n, data in bundle.files(output.name, platform).items()
            }
            name, installed = (
                bundle.record.libraries[platform],
                bundle.files(self.installed_resolver, platform),
            )
            deployments.append(Deployment(workload, library, name, files, installed, OLDEST_PYTHON))
        return deployments

    def warnings(self, workload: Workload) -> Iterator[str]:
        yield from super().warnings(workload)
        yield from filter(None, [import_warning(self.spec.output)])
        if (
            not PythonOptions(**self.spec.options).embed
            and (self.spec.output.parent / "__init__.py").is_file()
        ):
            yield (
                "the output is in a package, and setuptools leaves libslim_* out of one unless it "
                "is package-data. List it there, or build with --embed"
            )

    def superseded(self, product: Product) -> Iterable[Path]:
        """Return the library that the old resolver named, unless another resolver here names it
        too.
        """
        output = self._real_output
        libraries = libraries_named_by(output)
        for script in output.parent.glob("*.py") if libraries else ():
            if place_of(script) != place_of(output):
                libraries -= libraries_named_by(script)
        return [output.with_name(name) for name in libraries]
