"""What the parts of a worker hand to each other."""

from collections.abc import Callable
from typing import Any, Protocol

Json = dict[str, Any]
Notify = Callable[[], object]


class Session(Protocol):
    """A model that an engine has loaded."""

    def call(self, call: Json, values: list[Any]) -> list[Any]:
        """Run once, and return the outputs."""

    def delegated(self) -> list[list[int]]:
        """Return the tensors at the edge of each part of the graph that a delegate took."""
