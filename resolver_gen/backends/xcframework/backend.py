"""Builds the xcframework. Its code is validated on a Mac, as a library for macOS."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from resolver_gen.backends.base import Product
from resolver_gen.backends.c.client import of_an_archive, run_substitute
from resolver_gen.backends.checks import C_CLIENT, with_client
from resolver_gen.backends.slim import Deployment, SlimBackend, SlimSelected
from resolver_gen.backends.workload import LinkedLibrary, Workload
from resolver_gen.backends.xcframework import FORMAT, XcframeworkOptions, bundle
from resolver_gen.errors import InputError
from resolver_gen.existing.app.library import zipped_size
from resolver_gen.link import read_library
from resolver_gen.link.formats.macho.slices import ios_object, universal
from resolver_gen.litert.linker import loadable
from resolver_gen.output.render import render
from resolver_gen.platforms.ios import FRAMEWORK, PLATFORM
from resolver_gen.platforms.platform import Platform
from resolver_gen.platforms.plug_ins import LOOKED_UP_BY_FLUTTER
from resolver_gen.reports import Footprint
from resolver_gen.shim.api import Api, c_api
from resolver_gen.shim.record import MARK
from resolver_gen.text import printable
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.verdict import Evidence

_NEWEST_STOCK_POD = "2.17.0"


class XcframeworkBackend(SlimBackend):
    """An output that is named like an xcframework is one. Any other is a folder that holds one."""

    client = C_CLIENT

    @cached_property
    def _options(self) -> XcframeworkOptions:
        options = XcframeworkOptions(**self.spec.options)
        if (version := options.pod_version) is None:
            return options
        if not re.fullmatch(r"\d+(\.\d+){1,3}(-[\w.]+)?", version, re.ASCII):
            raise InputError(f"--pod-version {printable(version)}: write it as 2.12.0.")
        if self._is_bare:
            raise InputError(
                f"--pod-version is for a folder, and {printable(self.spec.output)} has no pod. "
                "Name the folder that is to hold it."
            )
        return options

    @property
    def _is_bare(self) -> bool:
        return self.spec.output.suffix.lower() in FORMAT.endings

    @property
    def _root(self) -> Path:
        return self.spec.output / ("" if self._is_bare else f"{FRAMEWORK}.xcframework")

    def _files(
        self, device: bytes, simulator: bytes, litert: str, system: str
    ) -> dict[Path, bytes]:
        inside = {bundle.DEVICE_BINARY: device, bundle.SIMULATOR_BINARY: simulator}
        inside |= bundle.bundle_files(litert, system)
        files = {self._root / path: content for path, content in inside.items()}
        version = self._options.pod_version or _NEWEST_STOCK_POD
        for name in () if self._is_bare else ("Package.swift", f"{FRAMEWORK}.podspec"):
            files[self.spec.output / name] = render(f"ios/{name}", version=version, system=system)
        return files

    def library_outputs(self) -> list[Path]:
        return [*self._files(b"", b"", "", "")]

    def recognises(self, path: Path, text: str) -> bool:
        is_ours = bundle.PLIST_BANNER in text or (
            path.name == FRAMEWORK and MARK in path.read_bytes()
        )
        return is_ours or super().recognises(path, text)

    def select(self) -> SlimSelected:
        if self.target.platforms != (PLATFORM,):
            raise InputError(
                f"{printable(self.spec.output)}: an xcframework is for iOS only. Give --target "
                "ios, and no other."
            )
        return super().select()

    def api(self, platform: Platform) -> Api:
        return replace(c_api(None, platform), archive=True)

    def deploy(self, libraries: Sequence[LinkedLibrary]) -> list[Deployment]:
        ((workload, library),) = libraries
        kept = () if self._options.strippable else LOOKED_UP_BY_FLUTTER
        device = ios_object(library.content, kept, simulator=False)
        simulator = universal(
            PLATFORM.stored_intel_slice.read_bytes(),
            ios_object(library.content, kept, simulator=True),
        )
        # It counts as a shared library made of it: about what it adds to an app.
        linked = loadable(device, PLATFORM)
        system = PLATFORM.libc.oldest_version(read_library(linked).imports)
        files = self._files(device, simulator, workload.package.version, system)
        return [Deployment(workload, library, FRAMEWORK, files, {FRAMEWORK: linked})]

    def footprint(self, deployment: Deployment) -> Footprint:
        stock, stock_bytes = deployment.workload.package.c_library
        zipped = zipped_size(io.BytesIO(deployment.installed[FRAMEWORK]))
        footprint = super().footprint(deployment)
        return replace(footprint, stock=stock, stock_bytes=stock_bytes, zipped_bytes=zipped)

    def superseded(self, product: Product) -> Iterable[Path]:
        """Yield what is left of Google's, if --force replaces that. Xcode would still read it."""
        patterns = "**/_CodeSignature/*", "*/*.framework/Headers/*.h"
        return (path for each in patterns if self.spec.force for path in self._root.glob(each))

    def run_models(self, check: SlimCheck, deployment: Deployment) -> Evidence:
        return of_an_archive(check.run(with_client(deployment.installed[FRAMEWORK])))

    def run_substitute(self, check: SlimCheck, workload: Workload) -> Evidence:
        return run_substitute(check, workload)
