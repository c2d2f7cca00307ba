"""A copy of the official Android package, with slim libraries in it."""

from dataclasses import dataclass
from pathlib import Path

from resolver_gen.backends import Format, option


@dataclass(frozen=True)
class AarOptions:
    aar: Path | None = option("AAR: the official one, to make a slim copy of.", "FILE")


FORMAT = Format(
    "aar", f"{__name__}.backend:AarBackend", "slim.aar", (".aar",), AarOptions, selected_by="aar"
)
