"""What the pipeline asks of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from resolver_gen.errors import InputError
from resolver_gen.litert.linker import SlimLibrary, VerifiedLibrary
from resolver_gen.model.records import Model
from resolver_gen.reports import Footprint
from resolver_gen.selection import Runtime, Selection
from resolver_gen.spec import BuildSpec
from resolver_gen.text import printable
from resolver_gen.validate.verdict import Evidence


@dataclass(frozen=True)
class Selected:
    """What will run the models, and which of its ops they need."""

    runtime: Runtime
    selection: Selection


@dataclass(frozen=True)
class Product:
    """The files of a build.

    `files` are published in their order, so one that names the others comes last.

    `libraries` are all the slim libraries in those files.
    """

    files: dict[Path, bytes]
    warnings: tuple[str, ...] = ()
    footprints: tuple[Footprint, ...] = ()
    arena_bytes: int | None = None
    libraries: tuple[SlimLibrary, ...] = ()

    def verify(self) -> "VerifiedProduct":
        return VerifiedProduct(self.files, tuple(each.verify() for each in self.libraries))


@dataclass(frozen=True)
class VerifiedProduct:
    """Files whose libraries have passed the structural check. Nothing else is published."""

    files: dict[Path, bytes]
    libraries: tuple[VerifiedLibrary, ...]


SelectedT = TypeVar("SelectedT", bound=Selected)
LinkedT = TypeVar("LinkedT")


class Backend(ABC, Generic[SelectedT, LinkedT]):
    """One build of one format. It keeps no state: each stage is given what earlier ones made.

    A back end writes only to `scratch`, and hands each process that it starts to `workers`.
    """

    def __init__(
        self, spec: BuildSpec, models: Sequence[Model], scratch: Path, workers: ExitStack
    ) -> None:
        self.spec, self.models, self.scratch, self.workers = spec, models, scratch, workers

    def outputs(self) -> list[Path]:
        """Return the files whose names are known beforehand, so that a bad one is
        refused at once.
        """
        return [self.spec.output]

    def inputs(self) -> list[Path]:
        """Return the files besides models that the build reads, so that none is overwritten."""
        wheel = self.spec.target.litert_wheel
        return [*self.spec.validation.files, *([Path(wheel)] if wheel else [])]

    @classmethod
    def refuse_sharing(cls, spec: BuildSpec, other: BuildSpec, other_name: str) -> None:
        """Raise `InputError` unless two builds of a config file can have the same output."""
        raise InputError(f"build '{printable(other_name)}' has that output too. Change one.")

    def recognises(self, path: Path, text: str) -> bool:
        """Return whether a file without our banner came from a generator all the same."""
        return False

    @abstractmethod
    def select(self) -> SelectedT: ...

    @abstractmethod
    def link(self, selected: SelectedT, *, to_run: bool = True) -> LinkedT:
        """Make the slim libraries. If they are `to_run`, validation may start meanwhile."""

    @abstractmethod
    def render(self, linked: LinkedT) -> Product: ...

    @abstractmethod
    def validate(self, linked: LinkedT, product: Product) -> tuple[Product, Evidence]:
        """Run the product, and add what that tells.

        Raise at a difference, and return no verdict.
        """

    def complete(self, linked: LinkedT, product: Product) -> Product:
        """Add what needs the models to be run, even in a build that is not validated."""
        return product

    def is_current(self, path: Path, content: bytes) -> bool:
        """Return whether a file holds what was rendered for it.

        Git may have changed its line ends.
        """
        found = path.read_bytes()
        return found == content or found.replace(b"\r\n", b"\n") == content

    def stale(self, linked: LinkedT, product: Product) -> list[Path]:
        """Return the files that a build would write or change.

        This takes the place of `validate` and all later stages.
        """
        files = product.files.items()
        return [
            path for path, data in files if not (path.is_file() and self.is_current(path, data))
        ]

    def superseded(self, product: Product) -> Iterable[Path]:
        """Return the files of an earlier build that can go once this one is in place."""
        return ()


class TextBackend(Backend[Selected, Selected]):
    """A format that holds no library."""

    def link(self, selected: Selected, *, to_run: bool = True) -> Selected:
        return selected
