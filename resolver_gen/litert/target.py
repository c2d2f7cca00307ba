"""The systems that a build is for."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from platform import machine

from resolver_gen.errors import InputError
from resolver_gen.platforms import default_platform, host_platform, named
from resolver_gen.platforms.platform import Platform
from resolver_gen.platforms.source import SourceWheel
from resolver_gen.text import listed, printable

_QUESTION = b"""import platform, sys
print("target %s-%s %d.%d" % (sys.platform, platform.machine(), *sys.version_info[:2]))
"""
_START_SECONDS = 300


@dataclass(frozen=True)
class Target:
    """Where the result will run. Whatever is left out is as on this machine.

    `platform` is what `--target` takes, such as `linux-aarch64` or `android`, or a list of those.
    `litert_wheel` is an official wheel to use instead of a download. `python_command` starts the
    target's Python, so that validation can run there.
    """

    platform: str | Sequence[str] | None = None
    _: KW_ONLY
    litert_version: str | None = None
    litert_wheel: str | os.PathLike[str] | None = None
    python_command: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.platform, str):  # A list cannot be hashed.
            object.__setattr__(self, "platform", tuple(self.platform or ()) or None)
        for each in self.named_platforms:
            if self.python_command and each.flag_to_run != "--target-python":
                raise InputError(
                    f"--target-python has no meaning for {each.system}. Use {each.flag_to_run}."
                )
        if self.litert_version and not re.fullmatch(
            r"\d+\.\d+\.\d+[a-z0-9.]*", self.litert_version
        ):
            raise InputError(
                f"--litert-version {printable(self.litert_version)}: write it as 2.4.1."
            )

    @property
    def named_platforms(self) -> tuple[Platform, ...]:
        """The platforms that were named.

        Each comes once, and they are sorted, so that the order of the flags changes no file.
        """
        names = [self.platform] if isinstance(self.platform, str) else self.platform or ()
        return (*sorted({each for name in names for each in named(name)}, key=lambda p: p.name),)

    @property
    def platforms(self) -> tuple[Platform, ...]:
        """The platforms that were named, or else that of the Python command or of this machine.

        With neither, a wheel may still choose another platform than this.
        """
        return self.named_platforms or (
            self.python[0] if self.python_command else default_platform(),
        )

    def each(self) -> list["Target"]:
        """Split it into one target for each library. The Python command goes to its own."""
        names = [each.name for each in self.named_platforms]
        if not names:
            return [self]
        runner = self.python[0].name if self.python_command and names[1:] else None
        return [
            replace(
                self,
                platform=name,
                python_command=None if runner not in (None, name) else self.python_command,
            )
            for name in names
        ]

    @cached_property
    def python(self) -> tuple[Platform, str]:
        """The platform and the version of the Python that `python_command` starts."""
        command = self.command()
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
        found = next((each for each in self.named_platforms if each.python_host == answer[1]), None)
        if self.named_platforms and not found:
            raise InputError(
                f"--target-python starts Python {answer[2]} on {printable(answer[1])}, which is "
                f"not the target ({listed(each.name for each in self.named_platforms)}). Change "
                "the command or --target."
            )
        return found or named(answer[1])[0], answer[2]

    def command(self) -> list[str]:
        return split_command(self.python_command, "--target-python")


def split_command(command: str | None, option: str) -> list[str]:
    text = command or ""
    try:  # On Windows, a backslash separates folders.
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"{option}: {error}. Check its quotes.") from None


def host_python() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def host_source() -> SourceWheel | None:
    """Return the kind of official wheel that this machine runs, if it is a platform of ours."""
    return host.stock_wheel if (host := host_platform()) else None


def python_host() -> str:
    """Name this Python's system and CPU. Under Rosetta, a Python on Apple silicon is Intel's."""
    return f"{sys.platform}-{machine()}"
