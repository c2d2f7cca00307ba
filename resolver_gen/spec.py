"""One frozen description of a build, whether it came from flags or from the API."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from resolver_gen.litert.target import Target
from resolver_gen.model.sources import Paths
from resolver_gen.model.spare import SpareOp
from resolver_gen.validate.options import Validation


@dataclass(frozen=True)
class BuildSpec:
    """A description of one build.

    Each field stands for the flag of that name.

    `custom_ops` maps an op to the C++ function that registers it, or to None if the application or
    a delegate adds the op by itself. `validation` also gives a self-test its inputs, so it counts
    even where `validate` is off. `options` has those of the format's own options that are set.
    """

    models: Paths
    output: Path
    format: str
    xnnpack: bool = True
    keep_all_types: bool = False
    custom_ops: Mapping[str, str | None] = field(default_factory=dict)
    target: Target = Target()
    validate: bool = True
    validation: Validation = Validation()
    self_test: bool = False
    max_bytes: int | None = None
    link_map: Path | None = None
    force: bool = False
    fallback: bool = True
    needs_a_model: bool = True
    spare_ops: Sequence[SpareOp] = ()
    signatures: Collection[str] = ()
    all_versions: bool = False
    symbols: Path | None = None
    exclude: Collection[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def library_flags(self) -> list[str]:
        """The flags in use that bear on a slim library, most of which a format of text refuses."""
        in_use = {
            "--no-xnnpack": not self.xnnpack,
            "--no-fallback": not self.fallback,
            "--keep-all-types": self.keep_all_types,
            "--target": self.target.platform,
            "--litert-version": self.target.litert_version,
            "--litert-wheel": self.target.litert_wheel,
            "--target-python": self.target.python_command,
            "--input-shape": self.validation.input_shapes,
            "--reference": self.validation.tensorflow,
            "--self-test": self.self_test,
            "--max-bytes": self.max_bytes is not None,
            "--link-map": self.link_map,
            "--symbols": self.symbols,
            "--signature": self.signatures,
            "--all-versions": self.all_versions,
            "--device": self.validation.device,
        }
        return [flag for flag, value in in_use.items() if value]
