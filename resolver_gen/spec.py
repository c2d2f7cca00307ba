"""One frozen description of a build, whether it came from flags or from the API."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from resolver_gen.litert.target import Target
from resolver_gen.model.sources import Paths
from resolver_gen.model.spare import SpareOp
from resolver_gen.validate.options import Validation


@dataclass(frozen=True)
class BuildSpec:
    """Each field stands for the flag of that name.

    `custom_ops` maps an op to the C++ function that registers it, or to None if the application or
    a delegate adds the op by itself. `validation` also gives a self-test its inputs, so it counts
    even where `validate` is off.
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
    namespace: str = ""
    tflite_path: str | None = None
    header: Path | None = None
    build_op_resolver: bool = False
    embed: bool = False
    force: bool = False
    wheel_name: str | None = None
    fallback: bool = True
    clean: bool = False
    needs_a_model: bool = True
    aar: Path | None = None
    spare_ops: Sequence[SpareOp] = ()
    signatures: Collection[str] = ()
    all_versions: bool = False
    symbols: Path | None = None
    exclude: Collection[str] = ()
    library_name: str | None = None

    @property
    def other_inputs(self) -> list[Path]:
        """The files besides models that the build reads."""
        others = filter(None, [self.target.litert_wheel, self.aar])
        return [*self.validation.files, *map(Path, others)]

    @property
    def particular_flags(self) -> list[str]:
        """The flags in use that only some formats take."""
        in_use = {
            "--no-xnnpack": not self.xnnpack,
            "--no-fallback": not self.fallback,
            "--keep-all-types": self.keep_all_types,
            "--target": self.target.platform,
            "--python-version": self.target.python_version,
            "--litert-version": self.target.litert_version,
            "--litert-wheel": self.target.litert_wheel,
            "--target-python": self.target.python_command,
            "--input-shape": self.validation.input_shapes,
            "--reference": self.validation.tensorflow,
            "--self-test": self.self_test,
            "--max-bytes": self.max_bytes is not None,
            "--embed": self.embed,
            "--link-map": self.link_map,
            "--symbols": self.symbols,
            "--namespace": self.namespace,
            "--tflite-path": self.tflite_path,
            "--header": self.header,
            "--build-op-resolver": self.build_op_resolver,
            "--wheel-name": self.wheel_name is not None,
            "--clean": self.clean,
            "--signature": self.signatures,
            "--all-versions": self.all_versions,
            "--aar": self.aar,
            "--library-name": self.library_name is not None,
            "--device": self.validation.device,
        }
        return [flag for flag, value in in_use.items() if value]
