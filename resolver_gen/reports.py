"""What the commands that write files report. `--json` prints these records as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from resolver_gen.selection import Registration, Selection
from resolver_gen.validate.verdict import ValidationReport


@dataclass(frozen=True)
class SelectedOp:
    """An op that a build keeps.

    `source` is `builtin`, `custom`, `xnnpack`, or `application` for a --custom-op.

    The versions are those that the models use, or all with `--all-versions` and for a spare op.
    """

    name: str
    source: str
    min_version: int
    max_version: int


@dataclass(frozen=True)
class WrittenFile:
    path: str
    bytes: int


@dataclass(frozen=True)
class Footprint:
    """The size and the needs of one platform's build.

    `bytes` is what a slim interpreter takes when installed, and `stock_bytes` what stock does.

    Neither counts what `needs` lists. `wheel_sha256` is None if the installed package was used,
    and `python` for a C library. Only XNNPACK can run the ops `without_fallback`. For Android,
    `zipped_bytes` is what the library adds to a download. For a C library, `stock` names the file
    that the stock figures are of: the one that it replaces, or else the wheel's own C library.
    """

    bytes: int
    stock_bytes: int
    xnnpack: bool
    litert: str
    wheel_sha256: str | None
    platform: str
    python: str | None
    glibc: str | None
    needs: tuple[str, ...]
    without_fallback: tuple[str, ...] = ()
    zipped_bytes: int | None = None
    stock: str | None = None
    stock_zipped_bytes: int | None = None


@dataclass(frozen=True)
class Report:
    """The result of a build.

    `footprints` has one for each slim library, and `footprint` is the first of them.

    `arena_bytes` is for Micro headers. `spare_ops` are those of `ops` that `--op` named.
    `excluded` has the files that `--exclude` left out.
    """

    format: str
    models: tuple[str, ...]
    files: tuple[WrittenFile, ...]
    ops: tuple[SelectedOp, ...]
    available_ops: int
    validation: ValidationReport
    warnings: tuple[str, ...] = ()
    footprint: Footprint | None = None
    arena_bytes: int | None = None
    footprints: tuple[Footprint, ...] = ()
    spare_ops: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()


def selected_ops(selection: Selection) -> tuple[SelectedOp, ...]:
    sources: dict[str, Sequence[Registration]] = {
        "builtin": selection.builtins,
        "custom": selection.customs,
        "xnnpack": selection.delegated,
        "application": selection.supplied,
    }
    return tuple(
        SelectedOp(entry.name, source, entry.min_version, entry.max_version)
        for source, entries in sources.items()
        for entry in entries
    )


def written(files: Mapping[Path, bytes]) -> tuple[WrittenFile, ...]:
    return tuple(WrittenFile(str(path), len(content)) for path, content in files.items())
