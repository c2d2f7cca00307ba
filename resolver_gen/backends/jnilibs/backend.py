"""The C back end's libraries, with no SDK around them."""

from functools import cached_property
from pathlib import Path

from resolver_gen.backends.c.backend import CBackend
from resolver_gen.backends.c.places import in_jni_libs
from resolver_gen.errors import InputError
from resolver_gen.platforms.android import Android
from resolver_gen.platforms.platform import Platform


class JniLibsBackend(CBackend):
    @cached_property
    def sdk(self) -> Path | None:
        return None

    def library(self, platform: Platform | None) -> Path:
        if not isinstance(platform, Android):
            raise InputError("--format jnilibs is for Android. Give --target android.")
        return in_jni_libs(self.spec.output, platform, self.library_name)
