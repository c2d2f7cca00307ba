"""Builds the library. It is validated through its C API, as a client would call it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from resolver_gen.backends.base import Product
from resolver_gen.backends.c import places
from resolver_gen.backends.c.android import validate_android
from resolver_gen.backends.c.client import CLIENT, of_an_archive, with_archive_run, with_client
from resolver_gen.backends.c.sdk import sdk_files
from resolver_gen.backends.self_test import self_test_data
from resolver_gen.backends.slim import Deployment, SlimBackend, SlimBuild, SlimSelected
from resolver_gen.backends.workload import Workload
from resolver_gen.errors import InputError
from resolver_gen.existing.c_library import has_record
from resolver_gen.litert.linker import SlimLibrary, loadable
from resolver_gen.output.render import render
from resolver_gen.platforms import platforms
from resolver_gen.platforms.android import LIBRARY_NAME, Android
from resolver_gen.platforms.platform import Platform
from resolver_gen.shim.api import Api, android_api, c_api
from resolver_gen.text import printable
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.verdict import Evidence


class CBackend(SlimBackend):
    """An output named like a library is one. Any other is the folder of an SDK, with both kinds."""

    client = CLIENT
    serves_android = True

    @cached_property
    def sdk(self) -> Path | None:
        return None if places.is_library_name(self.spec.output) else self.spec.output

    def library(self, platform: Platform | None) -> Path:
        return places.in_sdk(self.sdk, platform) if self.sdk else self.spec.output

    @property
    def _destinations(self) -> list[Platform | None]:
        return [platforms().get(target.platform or "") for target in self.targets()]

    @cached_property
    def _libraries(self) -> list[Path]:
        """Refuses an output that cannot hold them."""
        paths = [*map(self.library, self._destinations)]
        for path, platform in zip(paths, self._destinations, strict=True):
            if isinstance(platform, Android):
                places.refuse_other_abi(path, platform)
        if len({*paths}) < len(paths):
            raise InputError(
                f"{printable(self.spec.output)}: --target android makes a library for each ABI. "
                "Name a folder, or use --target android-arm64 or android-x86_64."
            )
        return paths

    @property
    def self_test_script(self) -> Path:
        return places.beside(self._libraries[0], "_selftest.py")

    def outputs(self) -> list[Path]:
        notices = [places.beside(library, ".NOTICE.txt") for library in self._libraries]
        sdk = self.sdk
        archives = [places.archive_in_sdk(sdk, each) for each in self._destinations] if sdk else []
        return [*self._libraries, *archives, *notices, *self._sdk_files(""), *super().outputs()]

    def _sdk_files(self, version: str) -> dict[Path, bytes]:
        if not self.sdk:
            return {}
        files = sdk_files(version, android=self.is_android)
        return {self.sdk / path: content for path, content in files.items()}

    def recognises(self, path: Path, text: str) -> bool:
        return has_record(path) or super().recognises(path, text)

    def api(self) -> Api:
        return self._api(None if self._is_archive else self._libraries[0].name)

    def _api(self, file_name: str | None) -> Api:
        api = (android_api if self.is_android else c_api)(file_name)
        return replace(api, archive=not file_name)

    @property
    def _is_archive(self) -> bool:
        return places.is_archive_name(self._libraries[0])

    def select(self) -> SlimSelected:
        if self._is_archive and self.spec.self_test:
            raise InputError("--self-test loads a shared library. Name a .so file, or drop it.")
        if self._is_archive and self.spec.symbols:
            raise InputError(
                "--symbols has no meaning with an archive, which names its own functions. Drop it, "
                "and keep your program as it is before `strip`."
            )
        return super().select()

    def deploy(self, workload: Workload, library: SlimLibrary) -> Deployment:
        path, platform = self.library(workload.platform), workload.platform
        needed = {
            places.beside(path, ".NOTICE.txt"): render("notice.txt", library=path.name),
            path: library.content,
        }
        files = self._sdk_files(workload.package.version) | needed
        if self.sdk:
            archive = workload.link(self._api(None)).content
            files = {places.archive_in_sdk(self.sdk, platform): archive} | files
        if isinstance(platform, Android):  # An app takes only the library from that folder.
            name = f"{platform.abi}/{path.name}"
            return Deployment(workload, library, name, files, {name: library.loadable})
        installed = {each.name: content for each, content in needed.items()}
        installed[path.name] = library.loadable  # About what an archive adds to a program.
        return Deployment(workload, library, path.name, files, installed)

    def link(self, selected: SlimSelected, *, to_run: bool = True) -> SlimBuild:
        return super().link(selected, to_run=to_run and not self.is_android)

    def validate(self, linked: SlimBuild, product: Product) -> tuple[Product, Evidence]:
        libraries = {
            each.workload.platform: each.library.loadable
            for each in linked.deployments
            if isinstance(each.workload.platform, Android)
        }
        workload, options = linked.deployments[0].workload, self.spec.validation
        if libraries:
            evidence = validate_android(libraries, workload, options, self.scratch)
            if self.sdk:
                evidence.limits.append("the SDK's archives were checked, but not run")
        else:
            product, evidence = super().validate(linked, product)
        if self._libraries[0].name == LIBRARY_NAME:
            evidence.limits.append("Java's natives were not called: models run through the C API")
        return product, evidence

    def run_models(self, check: SlimCheck, deployment: Deployment) -> Evidence:
        evidence = check.run(with_client(deployment.library.loadable))
        if self.sdk:
            platform = deployment.workload.platform
            archive = deployment.files[places.archive_in_sdk(self.sdk, platform)]
            return with_archive_run(evidence, check.stock, loadable(archive, platform))
        return of_an_archive(evidence) if self._is_archive else evidence

    def self_test(self, baselines: Sequence[Baseline], *, foreign: bool) -> dict[Path, bytes]:
        script, name = self.self_test_script, self._libraries[0].name
        return {
            script.with_suffix(".npz"): self_test_data(baselines, foreign=foreign),
            script: render("self_test.py", client="c", subject=name),
        }
