"""The machine that a build is for."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, replace

from resolver_gen.errors import InputError
from resolver_gen.platforms import host_platform, named, platforms
from resolver_gen.platforms.android import Android
from resolver_gen.platforms.platform import Platform
from resolver_gen.text import printable

_QUESTION = b"""import platform, sys
print("target %s-%s %d.%d" % (sys.platform, platform.machine(), *sys.version_info[:2]))
"""
_START_SECONDS = 300


@dataclass(frozen=True)
class Target:
    """Where the result will run. Whatever is left out is as on this machine.

    `platform` is what `--target` takes, such as `linux-aarch64` or `android`. `python_version` is
    like `3.12`.
    `litert_wheel` is an official wheel to use instead of a download. `python_command` starts the
    target's Python, so that validation can run there.
    """

    platform: str | None = None
    python_version: str | None = None
    litert_version: str | None = None
    litert_wheel: str | os.PathLike[str] | None = None
    python_command: str | None = None

    def __post_init__(self) -> None:
        if self.is_android and self.python_command:
            raise InputError("--target-python has no meaning for Android. Use --device.")
        if self.python_version and not re.fullmatch(r"3\.\d+(\.\d+)?", self.python_version):
            raise InputError(
                f"--python-version {printable(self.python_version)}: write it as 3.12."
            )
        if self.litert_version and not re.fullmatch(
            r"\d+\.\d+\.\d+[a-z0-9.]*", self.litert_version
        ):
            raise InputError(
                f"--litert-version {printable(self.litert_version)}: write it as 2.4.1."
            )

    @property
    def is_android(self) -> bool:
        return self.platform is not None and isinstance(named(self.platform)[0], Android)

    def each(self) -> list["Target"]:
        """One for each library."""
        if self.platform is None:
            return [self]
        return [replace(self, platform=platform.name) for platform in named(self.platform)]

    @property
    def machine(self) -> str | None:
        return self.platform and named(self.platform)[0].machine

    @property
    def python(self) -> str | None:
        return self.python_version and ".".join(self.python_version.split(".")[:2])

    def destination(self, machine: str) -> Platform:
        """Where a library goes. `machine` is that of the wheel, for a target that names none."""
        return platforms()[self.platform or f"linux-{machine}"]

    def as_reported(self) -> "Target":
        """Fill in the platform and the Python version by asking the target's Python."""
        if not (command := self.command()):
            return self
        try:
            done = subprocess.run(
                [*command, "-"],
                input=_QUESTION,
                capture_output=True,
                timeout=_START_SECONDS,
                check=False,
            )
            said = (done.stdout + done.stderr).decode(errors="replace").strip()
        except (OSError, subprocess.TimeoutExpired) as error:
            said = str(error)
        if not (answer := re.search(r"^target (\S+) (\S+)", said, re.MULTILINE)):
            raise InputError(
                f"--target-python {printable(self.python_command)} did not start a Python: "
                f"{printable(said[-300:]) or 'it printed nothing'}. The command must pass its "
                "arguments and standard input on."
            )
        if self.platform not in (None, answer[1]) or self.python not in (None, answer[2]):
            raise InputError(
                f"--target-python starts Python {answer[2]} on {printable(answer[1])}, which is "
                "not the target. Change the command, --target or --python-version."
            )
        return replace(self, platform=answer[1], python_version=answer[2])

    def command(self) -> list[str]:
        try:
            return shlex.split(self.python_command or "")
        except ValueError as error:
            raise InputError(f"--target-python: {error}. Check its quotes.") from None


def host_python() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def host_machine() -> str | None:
    """This CPU, if a slim library can run here."""
    return host.machine if (host := host_platform()) else None
