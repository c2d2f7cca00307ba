"""Builds the wheel. What it installs is what is validated."""

import re
from contextlib import suppress
from pathlib import Path

from resolver_gen.backends.python.backend import InterpreterBackend
from resolver_gen.backends.python.bundle import WHEEL_CLIENT
from resolver_gen.backends.python.core import OLDEST_PYTHON
from resolver_gen.backends.slim import Deployment
from resolver_gen.backends.wheel.archive import installed_files, write_wheel
from resolver_gen.backends.wheel.names import distribution_named
from resolver_gen.errors import InputError
from resolver_gen.existing.wheel import is_wheel, wheel_files
from resolver_gen.litert.package import OLD_PACKAGE, PACKAGE
from resolver_gen.litert.release import SLIM_MARK
from resolver_gen.selection import Runtime, Selection

_WHEEL_NAME = re.compile(
    rf"({PACKAGE}|{OLD_PACKAGE})-[\w.]+{re.escape(SLIM_MARK)}h[0-9a-f]+-.*\.whl"
)


class WheelBackend(InterpreterBackend):
    client = WHEEL_CLIENT

    @property
    def self_test_script(self) -> Path:
        return self.spec.output / "selftest.py"

    def recognises(self, path: Path, text: str) -> bool:
        return bool(_WHEEL_NAME.fullmatch(path.name)) or super().recognises(path, text)

    def is_current(self, path: Path, content: bytes) -> bool:
        """Another zlib packs the same files into other bytes."""
        if not is_wheel(path):
            return super().is_current(path, content)
        with suppress(InputError):
            return wheel_files(path) == self.deployment.installed
        return False

    def select(self) -> tuple[Runtime, Selection]:
        self.distribution = distribution_named(self.spec.wheel_name)
        return super().select()

    def deploy(self) -> Deployment:
        bundle = self.bundle
        wheel = write_wheel(bundle, self.models, self.distribution, self.scratch)
        files = {self.spec.output / wheel.name: wheel.read_bytes()}
        return Deployment(files, installed_files(wheel), bundle.record.library, OLDEST_PYTHON)
