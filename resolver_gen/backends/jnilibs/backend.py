"""The C back end's libraries, with no SDK around them."""

from functools import cached_property
from pathlib import Path

from resolver_gen.backends.c.backend import CBackend
from resolver_gen.errors import InputError
from resolver_gen.platforms.android import BY_ABI, NARROW_ABIS, PLATFORMS
from resolver_gen.platforms.platform import Platform
from resolver_gen.spec import BuildSpec


class JniLibsBackend(CBackend):
    @cached_property
    def sdk(self) -> Path | None:
        return None

    @classmethod
    def refuse_sharing(cls, spec: BuildSpec, other: BuildSpec, other_name: str) -> None:
        have_other_abis = not {*spec.target.platforms} & {*other.target.platforms}
        if other.format != spec.format or not (have_other_abis or spec.options != other.options):
            super().refuse_sharing(spec, other, other_name)

    def library(self, platform: Platform) -> Path:
        if platform not in PLATFORMS:
            raise InputError(
                "--format jnilibs is for Android only. Give --target android, and no other."
            )
        folder = self.spec.output
        is_of_one_abi = folder.name in (*BY_ABI, *NARROW_ABIS)
        return (folder if is_of_one_abi else folder / platform.folder_name) / self.library_name
