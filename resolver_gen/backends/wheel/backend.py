"""Builds a wheel for each platform. What each installs is what is validated."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from resolver_gen.backends.base import Product
from resolver_gen.backends.python.api import OLDEST_PYTHON
from resolver_gen.backends.python.backend import InterpreterBackend
from resolver_gen.backends.python.bundle import make_bundle, wheel_client
from resolver_gen.backends.slim import Deployment, SlimBuild
from resolver_gen.backends.wheel import WheelOptions
from resolver_gen.backends.wheel.archive import installed_files, local_version, write_wheel
from resolver_gen.backends.wheel.names import TENSORFLOW, distribution_named, resolver_path
from resolver_gen.backends.workload import LinkedLibrary, Workload
from resolver_gen.errors import InputError
from resolver_gen.existing.wheel import files_in, is_wheel, wheel_files
from resolver_gen.litert.package import OLD_PACKAGE, PACKAGE
from resolver_gen.litert.release import SLIM_MARK
from resolver_gen.spec import BuildSpec
from resolver_gen.text import printable
from resolver_gen.validate.slim import Client

_WHEEL_NAME = re.compile(
    rf"({PACKAGE}|{OLD_PACKAGE}|{TENSORFLOW})-[\w.]+{re.escape(SLIM_MARK)}h[0-9a-f]+-.*?_"
    r"(x86_64|aarch64|arm64|amd64)\.whl"
)


class WheelBackend(InterpreterBackend):
    @cached_property
    def options(self) -> WheelOptions:
        return WheelOptions(**self.spec.options)

    @classmethod
    def refuse_sharing(cls, spec: BuildSpec, other: BuildSpec, other_name: str) -> None:
        if other.format != spec.format:
            return
        ours, theirs = WheelOptions(**spec.options), WheelOptions(**other.options)
        same_name = (
            distribution_named(ours.wheel_name)[0] == distribution_named(theirs.wheel_name)[0]
        )
        if (
            same_name
            and (ours.clean or theirs.clean)
            and {*spec.target.platforms} & {*other.target.platforms}
        ):
            raise InputError(
                f"build '{printable(other_name)}' puts a wheel of the same name there, so --clean "
                "would remove one of the two. Give each its own folder."
            )

    @property
    def installed_resolver(self) -> str:
        return resolver_path(self._distribution[0])

    @property
    def client(self) -> Client:
        return wheel_client(self.installed_resolver)

    @property
    def self_test_script(self) -> Path:
        return self.spec.output / "selftest.py"

    def recognises(self, path: Path, text: str) -> bool:
        return bool(_WHEEL_NAME.fullmatch(path.name)) or super().recognises(path, text)

    def is_current(self, path: Path, content: bytes) -> bool:
        """Compare the files inside the wheel.

        Another zlib packs the same files into other bytes.
        """
        if not is_wheel(path):
            return super().is_current(path, content)
        with suppress(InputError):
            return wheel_files(path) == files_in(io.BytesIO(content))
        return False

    @cached_property
    def _distribution(self) -> tuple[str, str | None]:
        return distribution_named(self.options.wheel_name)

    def deploy(self, libraries: Sequence[LinkedLibrary]) -> list[Deployment]:
        bundles, deployments = [make_bundle([each]) for each in libraries], []
        for bundle, linked in zip(bundles, libraries, strict=True):
            wheel = write_wheel(
                bundle, linked, self.options.wheel_name, local_version(bundles), self.scratch
            )
            files = {self.spec.output / wheel.name: wheel.read_bytes()}
            (name,) = bundle.record.libraries.values()
            deployments.append(
                Deployment(*linked, name, files, installed_files(wheel), OLDEST_PYTHON)
            )
        return deployments

    def warnings(self, workload: Workload) -> Iterator[str]:
        yield from super().warnings(workload)
        name, version = self._distribution
        if version:
            yield (
                f"this wheel computes as LiteRT {workload.package.version} does, and was "
                f"validated against that. Outputs can differ from the real {name} {version}'s"
            )

    def render(self, linked: SlimBuild) -> Product:
        product = super().render(linked)
        warnings = [
            f"the earlier {printable(path)} is still there, and pip may take it. Remove it, or "
            "build with --clean"
            for path in self._earlier_wheels(product)
            if not self.options.clean
        ]
        return replace(product, warnings=(*product.warnings, *warnings))

    def superseded(self, product: Product) -> list[Path]:
        return self._earlier_wheels(product) if self.options.clean else []

    def _earlier_wheels(self, product: Product) -> list[Path]:
        """Return our earlier wheels of the same name and system, which pip would choose among."""
        kinds = {*map(_kind, product.files)} - {None}
        others = sorted({*self.spec.output.glob("*.whl")} - {*product.files})
        return [path for path in others if _kind(path) in kinds]


def _kind(path: Path) -> tuple[str, ...] | None:
    return name.groups() if (name := _WHEEL_NAME.fullmatch(path.name)) else None
