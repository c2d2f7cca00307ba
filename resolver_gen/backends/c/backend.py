"""Builds the library. It is validated through its C API, as a client would call it."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from resolver_gen.backends.base import Product
from resolver_gen.backends.c import names, places
from resolver_gen.backends.c.android import validate_android
from resolver_gen.backends.c.client import CLIENT, of_an_archive, with_archive_run, with_client
from resolver_gen.backends.c.sdk import sdk_files
from resolver_gen.backends.self_test import self_test_data
from resolver_gen.backends.slim import NOTICE, Deployment, SlimBackend, SlimBuild, SlimSelected
from resolver_gen.backends.workload import Workload
from resolver_gen.errors import InputError
from resolver_gen.existing.app.inventory import StockLibrary, stock_library
from resolver_gen.existing.app.library import zipped_size
from resolver_gen.existing.c_library import IN_SDK, has_record, libraries_in, slim_libraries_in
from resolver_gen.litert.linker import SlimLibrary, loadable
from resolver_gen.model.sources import as_paths, is_app
from resolver_gen.output.render import render
from resolver_gen.platforms import platforms
from resolver_gen.platforms.android import JAVA_LIBRARIES, Android
from resolver_gen.platforms.platform import Platform
from resolver_gen.reports import Footprint
from resolver_gen.shim.api import Api, android_api, c_api
from resolver_gen.shim.record import MARK
from resolver_gen.text import printable, source_text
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

    @cached_property
    def library_name(self) -> str:
        """In an output that is a folder."""
        if self.spec.library_name is not None:
            return names.checked(self.spec.library_name)
        return names.loaded_by(self._apps) if self.is_android else IN_SDK.name

    @cached_property
    def _apps(self) -> list[Path]:
        return [*filter(None, [self.spec.aar]), *filter(is_app, as_paths(self.spec.models))]

    def library(self, platform: Platform | None) -> Path:
        if self.sdk:
            return places.in_sdk(self.sdk, platform, self.library_name)
        if self.spec.library_name is not None:
            raise InputError(
                f"--library-name is for a folder, and {printable(self.spec.output)} names the "
                "library already. Drop one of them."
            )
        return self.spec.output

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
        notices = [library.with_name(NOTICE) for library in self._libraries]
        sdk = self.sdk
        archives = (
            [places.archive_in_sdk(sdk, each, self.library_name) for each in self._destinations]
            if sdk
            else []
        )
        return [*self._libraries, *archives, *notices, *self._sdk_files(""), *super().outputs()]

    def _sdk_files(self, version: str) -> dict[Path, bytes]:
        if not self.sdk:
            return {}
        files = sdk_files(version, self.library_name, android=self.is_android)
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
            path.with_name(NOTICE): render("notice.txt"),
            path: library.content,
        }
        files = self._sdk_files(workload.package.version) | needed
        if self.sdk:
            archive = workload.link(self._api(None)).content
            files = {places.archive_in_sdk(self.sdk, platform, self.library_name): archive} | files
        if isinstance(platform, Android):  # An app takes only the library from that folder.
            name = f"{platform.abi}/{path.name}"
            return Deployment(workload, library, name, files, {name: library.loadable})
        installed = {each.name: content for each, content in needed.items()}
        installed[path.name] = library.loadable  # About what an archive adds to a program.
        return Deployment(workload, library, path.name, files, installed)

    def footprint(self, deployment: Deployment) -> Footprint:
        footprint, platform = super().footprint(deployment), deployment.workload.platform
        path, package = self.library(platform), deployment.workload.package
        stock = _replaced(path) or StockLibrary(*package.c_library)
        if isinstance(platform, Android):
            zipped = zipped_size(io.BytesIO(deployment.library.loadable))
            footprint = replace(footprint, zipped_bytes=zipped)
            stock = stock_library(self._apps, platform.abi, path.name) or stock
        return replace(
            footprint,
            stock=stock.path,
            stock_bytes=stock.bytes,
            stock_zipped_bytes=stock.zipped_bytes,
        )

    def warnings(self, workload: Workload) -> Iterator[str]:
        yield from super().warnings(workload)
        library = self._libraries[0]
        yield from names.broken_promises(library.name)
        if self.is_android and library != self.spec.output:
            for other in slim_libraries_in(library.parent):
                if other.path.name != library.name:
                    yield (
                        f"{printable(other.path)} is a slim library too, and would be packed "
                        "beside this one. Delete it unless your code loads it"
                    )

    def superseded(self, product: Product) -> Iterable[Path]:
        """Earlier releases named the notice after the library, where a search for that found it."""
        for notice in (places.beside(library, ".NOTICE.txt") for library in self._libraries):
            if notice.is_file() and self.recognises(notice, source_text(notice.read_bytes())):
                yield notice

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
        if self._libraries[0].name in JAVA_LIBRARIES:
            evidence.limits.append("Java's natives were not called: models run through the C API")
        return product, evidence

    def run_models(self, check: SlimCheck, deployment: Deployment) -> Evidence:
        evidence = check.run(with_client(deployment.library.loadable))
        if self.sdk:
            platform = deployment.workload.platform
            archive = deployment.files[places.archive_in_sdk(self.sdk, platform, self.library_name)]
            return with_archive_run(evidence, check.stock, loadable(archive, platform))
        return of_an_archive(evidence) if self._is_archive else evidence

    def self_test(self, baselines: Sequence[Baseline], *, foreign: bool) -> dict[Path, bytes]:
        script, name = self.self_test_script, self._libraries[0].name
        return {
            script.with_suffix(".npz"): self_test_data(baselines, foreign=foreign),
            script: render("self_test.py", client="c", subject=name),
        }


def _replaced(path: Path) -> StockLibrary | None:
    """The stock library that --force writes over."""
    for library in libraries_in(path) if path.is_file() else ():
        if MARK not in library.content:
            return StockLibrary(
                str(path), path.stat().st_size, zipped_size(io.BytesIO(library.content))
            )
    return None
