"""Builds the library. It is validated through its C API, as a client would call it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from resolver_gen.backends.c.sdk import sdk_files, sdk_paths
from resolver_gen.backends.c.stored import CLIENT, with_client
from resolver_gen.backends.self_test import self_test_data
from resolver_gen.backends.slim import Deployment, SlimBackend
from resolver_gen.backends.workload import Workload
from resolver_gen.existing.c_library import IN_SDK, has_record
from resolver_gen.litert.linker import SlimLibrary
from resolver_gen.output.render import render
from resolver_gen.shim.api import Api, c_api
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.verdict import Evidence


class CBackend(SlimBackend):
    """An output named like a library is one. Any other is the folder of an SDK."""

    client = CLIENT

    @cached_property
    def _sdk(self) -> Path | None:
        output = self.spec.output
        return None if ".so" in map(str.lower, output.suffixes) and not output.is_dir() else output

    @property
    def _library(self) -> Path:
        return self._sdk / IN_SDK if self._sdk else self.spec.output

    def _beside(self, ending: str) -> Path:
        return self._library.with_name(self._library.name.rpartition(".so")[0] + ending)

    @property
    def self_test_script(self) -> Path:
        return self._beside("_selftest.py")

    def outputs(self) -> list[Path]:
        sdk = [self._sdk / path for path in sdk_paths()] if self._sdk else []
        return [self._library, self._beside(".NOTICE.txt"), *sdk, *super().outputs()]

    def recognises(self, path: Path, text: str) -> bool:
        return has_record(path) or super().recognises(path, text)

    def api(self) -> Api:
        return c_api(self._library.name)

    def deploy(self, workload: Workload, library: SlimLibrary) -> Deployment:
        name = self._library.name
        needed = {
            self._beside(".NOTICE.txt"): render("notice.txt", library=name),
            self._library: library.content,
        }
        files = needed
        if self._sdk:
            sdk = sdk_files(workload.package.version)
            files = {self._sdk / path: content for path, content in sdk.items()} | needed
        installed = {path.name: content for path, content in needed.items()}
        return Deployment(workload, library, name, files, installed)

    def run_models(self, check: SlimCheck, deployment: Deployment) -> Evidence:
        return check.run(with_client(deployment.library.content))

    def self_test(self, baselines: Sequence[Baseline], *, foreign: bool) -> dict[Path, bytes]:
        return {
            self.self_test_script.with_suffix(".npz"): self_test_data(baselines, foreign=foreign),
            self.self_test_script: render("self_test.py", client="c", subject=self._library.name),
        }
