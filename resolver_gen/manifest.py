"""The catalogue of ops, read from `ops_manifest.toml`."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from resolver_gen.assets import ROOT

RELEASES_FILE = Path(__file__).with_name("releases.toml")
RELEASES: dict[str, dict[str, str]] = tomllib.loads(RELEASES_FILE.read_text(encoding="utf-8"))
LITERT_RELEASES = tuple(RELEASES)
"""The releases that are tested, oldest first. The manifest has the version ranges of each."""


@dataclass(frozen=True)
class Op:
    """One entry. The manifest's own header explains the fields. A custom op has no `code`."""

    name: str
    code: int | None = None
    kernel: str | None = None
    versions: dict[str, list[int]] = field(default_factory=dict)
    genai: bool = False
    xnnpack: bool = False
    micro: str | None = None
    micro_typed: dict[str, str] = field(default_factory=dict)
    micro_header: str | None = None
    micro_differs: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    builtins: dict[int, Op]
    customs: dict[str, Op]

    @property
    def ops(self) -> list[Op]:
        return [*self.builtins.values(), *self.customs.values()]


@cache
def manifest() -> Manifest:
    tables = tomllib.loads((ROOT / "ops_manifest.toml").read_text(encoding="utf-8"))
    return Manifest(
        {entry["code"]: Op(name, **entry) for name, entry in tables["builtin"].items()},
        {name: Op(name, **entry) for name, entry in tables["custom"].items()},
    )
