"""What validation asks of an attached device, which runs a library that this machine cannot."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path

from resolver_gen.errors import InputError


class HungError(InputError):
    """The device gave no answer in time."""


class Runner(ABC):
    """A program on the device that replays calls on a library."""

    @abstractmethod
    def load(self, model: bytes) -> None: ...

    @abstractmethod
    def run(
        self, calls: bytes, threads: int, timing_milliseconds: int, timeout: float
    ) -> tuple[bytes, float | None]:
        """Return the results, and the seconds of one inference if it was timed.

        Raise `ValueError`, with what the program printed, if it fails.
        """


class Device(ABC):
    """Its `str` names it in messages."""

    log_command: str
    """The command that shows the library's messages."""

    @property
    @abstractmethod
    def system_version(self) -> str: ...

    @abstractmethod
    def platform_among(self, names: Collection[str]) -> str:
        """Return the platform whose library it runs. Raise `InputError` if it is none of these."""

    @abstractmethod
    def install(self, library: bytes, scratch: Path) -> AbstractContextManager[Runner]:
        """Copy a library to the device, and remove it again at the end."""
