"""The C back end's libraries, each in place of the stock one for its ABI."""

import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from zipfile import ZipFile

from resolver_gen.backends.aar import AarOptions
from resolver_gen.backends.aar.archive import files_in, packed, read_aar, read_official
from resolver_gen.backends.aar.manifest import MANIFEST, with_min_sdk
from resolver_gen.backends.base import Product
from resolver_gen.backends.c.backend import CBackend
from resolver_gen.backends.slim import Deployment
from resolver_gen.errors import InputError
from resolver_gen.litert.target import Target
from resolver_gen.platforms.android import BY_ABI, PLATFORMS
from resolver_gen.platforms.java import JNI_LIBRARY, LITERT_2_NAME
from resolver_gen.platforms.platform import Platform
from resolver_gen.text import printable


class AarBackend(CBackend):
    """Builds the AAR. Until it is packed, the output is treated as a folder."""

    @cached_property
    def sdk(self) -> Path | None:
        return None

    @cached_property
    def _aar(self) -> Path:
        aar = AarOptions(**self.spec.options).aar
        if not aar or not {*self.spec.target.platforms} <= {*PLATFORMS}:
            raise InputError(
                "A slim AAR is a copy of the official one, for Android. Give --aar FILE and "
                "--target android."
            )
        return aar

    @cached_property
    def _official(self) -> dict[str, bytes]:
        return read_official(self._aar)

    def inputs(self) -> list[Path]:
        return [*super().inputs(), self._aar]

    def apps(self) -> list[Path]:
        return [self._aar, *super().apps()]

    @cached_property
    def library_name(self) -> str:
        """The name of the library in the official package."""
        names = {name.rpartition("/")[2] for name in self._official}
        return LITERT_2_NAME if LITERT_2_NAME in names else JNI_LIBRARY

    def _entry(self, path: Path) -> str:
        return path.relative_to(self.spec.output).as_posix()

    def library(self, platform: Platform) -> Path:
        return self.spec.output / platform.library_in_sdk(self.library_name)

    @cached_property
    def target(self) -> Target:
        """Only the ABIs that the official package has a library for."""
        official, asked = self._official, self.spec.target
        paths = {each.name: self.library(each) for each in asked.platforms}
        if held := [name for name, path in paths.items() if self._entry(path) in official]:
            return replace(asked, platform=held)
        raise InputError(
            f"{printable(self._aar)}: it has no {self._entry(min(paths.values()))} to replace. "
            f"Give the AAR that holds {JNI_LIBRARY} or {LITERT_2_NAME}, not one for the API or the "
            "GPU."
        )

    def library_outputs(self) -> list[Path]:
        return [self.spec.output]

    def package(self, deployments: Sequence[Deployment]) -> Product:
        inside = dict(self._official)
        for path, content in super().package(deployments).files.items():
            # Gradle takes only libraries from jni/, so the notice lies beside the licence.
            inside[self._entry(path) if path.name == self.library_name else path.name] = content
        warnings = self._raise_min_sdk(inside)
        return Product({self.spec.output: packed(inside)}, (*warnings,))

    def _raise_min_sdk(self, files: dict[str, bytes]) -> list[str]:
        """Raise the manifest's minSdkVersion to the library's.

        Gradle then stops an app that claims devices on which the library would not load.
        """
        level = max(platform.api_level for platform in BY_ABI.values())
        try:
            raised = with_min_sdk(files.get(MANIFEST, b""), level)
        except ValueError as error:
            raise InputError(
                f"{printable(self._aar)}: its {MANIFEST} cannot be read: {printable(error)}. "
                "Give the official AAR."
            ) from None
        if not raised:
            return []
        files[MANIFEST], old = raised
        return [
            f"the copy declares minSdkVersion {level} in place of {old}, since a slim library "
            f"needs API {level}"
        ]

    def superseded(self, product: Product) -> Iterable[Path]:
        return ()

    def is_current(self, path: Path, content: bytes) -> bool:
        """Compare the files inside the AAR. Another zlib packs the same files into other bytes."""
        if path != self.spec.output:
            return super().is_current(path, content)
        with suppress(InputError):
            return read_aar(path) == files_in(ZipFile(io.BytesIO(content)))
        return False
