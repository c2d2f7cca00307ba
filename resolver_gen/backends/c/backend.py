"""Builds C libraries, and validates them through the C API, as a client would call it."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from resolver_gen.backends.base import Product
from resolver_gen.backends.c import COptions, names, places
from resolver_gen.backends.c.client import of_an_archive, run_substitute, with_archive_run
from resolver_gen.backends.c.sdk import sdk_files
from resolver_gen.backends.checks import C_CLIENT, with_client
from resolver_gen.backends.self_test import self_test_data
from resolver_gen.backends.slim import NOTICE, Deployment, SlimBackend, SlimBuild, SlimSelected
from resolver_gen.backends.workload import LinkedLibrary, Workload
from resolver_gen.errors import InputError
from resolver_gen.existing.app.inventory import StockLibrary, stock_library
from resolver_gen.existing.app.library import zipped_size
from resolver_gen.existing.c_library import has_record, libraries_in, slim_libraries_in
from resolver_gen.litert.linker import SlimLibrary
from resolver_gen.model.sources import as_paths, is_app
from resolver_gen.output.render import render
from resolver_gen.platforms.java import JAVA_LIBRARIES, elf_name
from resolver_gen.platforms.platform import Platform
from resolver_gen.reports import Footprint
from resolver_gen.shim.api import Api, c_api
from resolver_gen.shim.record import MARK
from resolver_gen.text import listed, printable, source_text
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.verdict import Evidence


class CBackend(SlimBackend):
    """An output named like a library is one. Any other is the folder of an SDK, with both kinds."""

    client = C_CLIENT

    @cached_property
    def sdk(self) -> Path | None:
        return None if places.is_library_name(self.spec.output) else self.spec.output

    @property
    def _chosen_name(self) -> str | None:
        return COptions(**self.spec.options).library_name

    @cached_property
    def library_name(self) -> str:
        """The library's name in an output that is a folder."""
        platform = self.target.platforms[0]  # An output holds one system, whose CPUs agree on it.
        if self._chosen_name is not None:
            return names.checked(self._chosen_name, platform)
        return (
            names.loaded_by(self.apps(), platform)
            if platform.ships_in_apps
            else platform.c_library_name
        )

    def apps(self) -> list[Path]:
        """Return the packages that hold the stock libraries which this build replaces."""
        return [*filter(is_app, as_paths(self.spec.models))]

    def library(self, platform: Platform) -> Path:
        if self.sdk:
            return self.sdk / platform.library_in_sdk(self.library_name)
        if self._chosen_name is not None:
            raise InputError(
                f"--library-name is for a folder, and {printable(self.spec.output)} names the "
                "library already. Drop one of them."
            )
        return self.spec.output

    @cached_property
    def _libraries(self) -> list[Path]:
        """The path of each platform's library. It raises if the output cannot hold them all."""
        wanted = self.target.platforms
        paths = [*map(self.library, wanted)]
        for path, platform in zip(paths, wanted, strict=True):
            platform.refuse_misplaced(path)
        if len({each.system for each in wanted}) > 1 or len({*paths}) < len(paths):
            fit_a_folder = all(each.ships_in_apps for each in wanted)
            advice = "Name a folder, or use" if fit_a_folder else "Make a build for each, and use"
            raise InputError(
                f"{printable(self.spec.output)}: it holds the library of one system, but the build "
                f"is for {listed(each.name for each in wanted)}. {advice} --target "
                f"{wanted[0].name} alone."
            )
        return paths

    @property
    def self_test_script(self) -> Path:
        return places.beside(self._libraries[0], "_selftest.py")

    def library_outputs(self) -> list[Path]:
        outputs = [*self._libraries, *(library.with_name(NOTICE) for library in self._libraries)]
        for platform in self.target.platforms if self.sdk else ():
            outputs += [self._archive_in_sdk(platform)] * platform.has_archives
            outputs += self._sdk_files(platform, "")
            if path := platform.import_library_in_sdk(self.library_name):
                outputs.append(self.spec.output / path)
        return [*dict.fromkeys(outputs)]

    def _archive_in_sdk(self, platform: Platform) -> Path:
        return self.spec.output / platform.archive_in_sdk(self.library_name)

    def _sdk_files(self, platform: Platform, version: str) -> dict[Path, bytes]:
        files = sdk_files(platform, version, self.library_name)
        return {self.spec.output / path: content for path, content in files.items()}

    def recognises(self, path: Path, text: str) -> bool:
        is_import_library = text.startswith("!<arch>") and "Generated by resolver-gen.\0" in text
        return is_import_library or has_record(path) or super().recognises(path, text)

    def api(self, platform: Platform) -> Api:
        return (
            _archive_api(platform)
            if self._is_archive
            else c_api(self.library(platform).name, platform)
        )

    @property
    def _is_archive(self) -> bool:
        return places.is_archive_name(self._libraries[0])

    def select(self) -> SlimSelected:
        if self._is_archive and not (platform := self.target.platforms[0]).has_archives:
            raise InputError(
                f"{printable(self.spec.output)}: there is no static library for {platform.system}. "
                f"Name {platform.c_library_name}, or a folder with --format c, which also gets an "
                "import library."
            )
        if self._is_archive and self.spec.self_test:
            suffix = self.target.platforms[0].library_suffix
            raise InputError(
                f"--self-test loads a shared library. Name a {suffix} file, or drop it."
            )
        if self._is_archive and self.spec.symbols:
            raise InputError(
                "--symbols has no meaning with an archive, which names its own functions. Drop it, "
                "and keep your program as it is before `strip`."
            )
        return super().select()

    def deploy(self, libraries: Sequence[LinkedLibrary]) -> list[Deployment]:
        return [self._deploy_one(workload, library) for workload, library in libraries]

    def _deploy_one(self, workload: Workload, library: SlimLibrary) -> Deployment:
        path, platform = self.library(workload.platform), workload.platform
        notice, archive = render("notice.txt"), None
        files = {path.with_name(NOTICE): notice, path: library.content}
        if self.sdk:
            files = self._sdk_files(platform, workload.package.version) | files
        if self.sdk and platform.has_archives:
            archive = workload.link(_archive_api(platform))
            files = {self._archive_in_sdk(platform): archive.content} | files
        if self.sdk and (inner := platform.import_library_in_sdk(self.library_name)):
            files = {
                self.sdk / inner: platform.linker_format.import_library(library.content)
            } | files
        # An archive counts as a shared library made of it: about what it adds to a program.
        if platform.ships_in_apps:
            name = f"{platform.folder_name}/{path.name}"
            return Deployment(
                workload, library, name, files, {name: library.loadable}, archive=archive
            )
        installed = {NOTICE: notice, path.name: library.loadable}
        return Deployment(workload, library, path.name, files, installed, archive=archive)

    def footprint(self, deployment: Deployment) -> Footprint:
        footprint, platform = super().footprint(deployment), deployment.workload.platform
        path, package = self.library(platform), deployment.workload.package
        stock = _replaced(path) or StockLibrary(*package.c_library)
        if platform.ships_in_apps:
            zipped = zipped_size(io.BytesIO(deployment.library.loadable))
            footprint = replace(footprint, zipped_bytes=zipped)
            stock = stock_library(self.apps(), platform.folder_name, path.name) or stock
        return replace(
            footprint,
            stock=stock.path,
            stock_bytes=stock.bytes,
            stock_zipped_bytes=stock.zipped_bytes,
        )

    def warnings(self, workload: Workload) -> Iterator[str]:
        yield from super().warnings(workload)
        library = self.library(workload.platform)
        yield from names.broken_promises(library.name)
        if workload.platform.ships_in_apps and library != self.spec.output:
            for other in slim_libraries_in(library.parent):
                if other.path.name != library.name:
                    yield (
                        f"{printable(other.path)} is a slim library too, and would be packed "
                        "beside this one. Delete it unless your code loads it"
                    )

    def superseded(self, product: Product) -> Iterable[Path]:
        """Yield the notice that an earlier release wrote.

        Earlier releases named the notice after the library, where a search for that found it.
        """
        for notice in (places.beside(library, ".NOTICE.txt") for library in self._libraries):
            if notice.is_file() and self.recognises(notice, source_text(notice.read_bytes())):
                yield notice

    def validate(self, linked: SlimBuild, product: Product) -> tuple[Product, Evidence]:
        product, evidence = super().validate(linked, product)
        if any(each.archive and not each.workload.can_run for each in linked.deployments):
            evidence.limits.append("the SDK's archives were checked, but not run")
        if any(elf_name(library.name) in JAVA_LIBRARIES for library in self._libraries):
            evidence.limits.append("Java's natives were not called: models run through the C API")
        return product, evidence

    def run_models(self, check: SlimCheck, deployment: Deployment) -> Evidence:
        evidence = check.run(with_client(deployment.library.loadable))
        if deployment.archive:
            return with_archive_run(evidence, check.stock, deployment.archive.loadable)
        return of_an_archive(evidence) if self._is_archive else evidence

    def run_substitute(self, check: SlimCheck, workload: Workload) -> Evidence:
        return run_substitute(check, workload)

    def self_test(self, baselines: Sequence[Baseline], *, foreign: bool) -> dict[Path, bytes]:
        script, name = self.self_test_script, self._libraries[0].name
        return {
            script.with_suffix(".npz"): self_test_data(baselines, foreign=foreign),
            script: render("self_test.py", client="c", subject=name),
        }


def _archive_api(platform: Platform) -> Api:
    return replace(c_api(None, platform), archive=True)


def _replaced(path: Path) -> StockLibrary | None:
    """Return the stock library that --force writes over."""
    for library in libraries_in(path) if path.is_file() else ():
        if MARK not in library.content:
            return StockLibrary(
                str(path), path.stat().st_size, zipped_size(io.BytesIO(library.content))
            )
    return None
