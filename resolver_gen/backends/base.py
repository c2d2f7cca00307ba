"""What the pipeline asks of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from resolver_gen.model.records import Model
from resolver_gen.reports import Footprint
from resolver_gen.selection import Runtime, Selection
from resolver_gen.spec import BuildSpec
from resolver_gen.validate.verdict import Evidence


@dataclass(frozen=True)
class Product:
    """`files` are published in their order, so one that names the others comes last."""

    files: dict[Path, bytes]
    warnings: tuple[str, ...] = ()
    footprint: Footprint | None = None
    arena_bytes: int | None = None


class Backend(ABC):
    """One build of one format. The pipeline calls these methods in the order that they stand in.

    A back end writes only to `scratch`, and hands each process that it starts to `workers`.
    """

    def __init__(
        self, spec: BuildSpec, models: Sequence[Model], scratch: Path, workers: ExitStack
    ) -> None:
        self.spec, self.models, self.scratch, self.workers = spec, models, scratch, workers

    def outputs(self) -> list[Path]:
        """The files whose names are known beforehand, so that a bad one is refused at once."""
        return [self.spec.output]

    def recognises(self, path: Path, text: str) -> bool:
        """Whether a file without our banner came from a generator all the same."""
        return False

    @abstractmethod
    def select(self) -> tuple[Runtime, Selection]:
        """Say what will run the models, and which of its ops they need."""

    def link(self, *, to_run: bool = True) -> None:  # noqa: B027 (text alone links nothing)
        """Make the slim library. If it is `to_run`, what validation needs may start meanwhile."""

    @abstractmethod
    def render(self, selection: Selection) -> Product: ...

    @abstractmethod
    def validate(self) -> Evidence:
        """Run what was rendered. Raise at a difference, and leave the verdict to the pipeline."""

    def complete(self, product: Product) -> Product:
        """Add what only running the models can tell."""
        return product

    def is_current(self, path: Path, content: bytes) -> bool:
        """Whether a file holds what was rendered for it. Git may have changed its line ends."""
        found = path.read_bytes()
        return found == content or found.replace(b"\r\n", b"\n") == content

    def stale(self, product: Product) -> list[Path]:
        """In place of all from `validate` on: the files that a build would write or change."""
        files = product.files.items()
        return [
            path for path, data in files if not (path.is_file() and self.is_current(path, data))
        ]

    def superseded(self) -> Iterable[Path]:
        """The files of an earlier build that can go once this one is in place."""
        return ()
