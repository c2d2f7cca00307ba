"""Rewrites a model's Flex ops as builtin ones."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from resolver_gen.errors import InputError, UnsupportedError
from resolver_gen.flex.advice import explain_refusals, other_ways
from resolver_gen.flex.marker import is_rewritten
from resolver_gen.litert.package import StockPackage, installed
from resolver_gen.litert.release import manifest_key
from resolver_gen.litert.target import split_command
from resolver_gen.model.convert import needs_conversion
from resolver_gen.model.reader import read_model
from resolver_gen.model.records import Model
from resolver_gen.model.signatures import chosen
from resolver_gen.model.sources import StrPath, open_models
from resolver_gen.output.ownership import refuse_foreign_files
from resolver_gen.output.publish import publish, refuse_bad_outputs
from resolver_gen.reports import WrittenFile
from resolver_gen.scratch import scratch_folder
from resolver_gen.selection import Runtime, objection, problems_at
from resolver_gen.stages import Progress, quiet, stage
from resolver_gen.text import counted, listed, printable
from resolver_gen.validate.options import Validation
from resolver_gen.validate.rewritten import References, validate_rewrite
from resolver_gen.validate.verdict import ValidationReport, nothing_run, verdict


@dataclass(frozen=True)
class UnflexReport:
    """`rewritten` counts the nodes of each Flex op. `notes` say how the converter avoids them."""

    model: str
    file: WrittenFile
    rewritten: dict[str, int] = field(hash=False)
    validation: ValidationReport
    notes: tuple[str, ...] = ()


def unflex(
    model: StrPath,
    output: StrPath,
    *,
    signatures: Collection[str] = (),
    source: StrPath | None = None,
    flex_python: str | None = None,
    validation: Validation | None = Validation(),
    force: bool = False,
    progress: Progress = quiet,
) -> UnflexReport:
    """Write a model that does the same with builtin ops only, or raise `UnsupportedError`.

    `source` is the Keras model or SavedModel that it was converted from, and `flex_python` starts
    a Python whose TensorFlow has the Flex delegate. The result is compared with each of those.
    """
    path, output = Path(model), Path(output)
    package, references = _installed_package(), _references(path, source, flex_python)
    _refuse_bad_output(output, [path, *(validation.files if validation else ())], force=force)
    with stage("Reading the model", progress):
        original = _one_model(path, signatures)
    with stage("Rewriting", progress):
        content, notes = _rewritten(original)
        result = read_model(content, str(output), output.name)
    runtime = Runtime(manifest_key(package.version))
    if validation is None:
        evidence = nothing_run([result], "nothing was run, because of --no-validate")
    elif lacking := sorted({code.name for code in result.opcodes if objection(code, runtime)}):
        evidence = nothing_run(
            [result], f"nothing was run, since {runtime} lacks {listed(lacking)}"
        )
    else:
        with scratch_folder() as scratch, stage("Validating", progress):
            evidence = validate_rewrite(original, result, package, references, validation, scratch)
    report = verdict(evidence, strict=bool(validation and validation.strict))
    publish({output: content})
    ops = Counter(node.opcode.name for node in original.nodes() if node.opcode.kind == "flex")
    file = WrittenFile(str(output), len(content))
    return UnflexReport(original.label, file, dict(sorted(ops.items())), report, notes)


def _installed_package() -> StockPackage:
    if not (package := installed()):
        raise InputError(
            "unflex needs the official ai-edge-litert package, for its schema and to run the "
            "result. Install that, on a system that it has a wheel for."
        )
    return package


def _references(model: Path, source: StrPath | None, flex_python: str | None) -> References:
    path = Path(source) if source else model if needs_conversion(model) else None
    if path and not (path.exists() and needs_conversion(path)):
        raise InputError(
            f"{printable(path)}: it is no .keras file or SavedModel folder. Check the path."
        )
    if source and not find_spec("tensorflow"):
        raise InputError(
            "--source needs TensorFlow. Install resolver-gen with its `tensorflow` extra."
        )
    return References(path, split_command(flex_python, "--flex-python"))


def _refuse_bad_output(output: Path, inputs: list[Path], *, force: bool) -> None:
    """A model may be the only copy of its weights, so only one that unflex wrote is replaced."""
    refuse_bad_outputs([output], inputs)
    if not force:
        refuse_foreign_files([output], lambda path, _: is_rewritten(path))


def _one_model(path: Path, signatures: Collection[str]) -> Model:
    models = open_models(path)
    if len(models) > 1:
        raise InputError(
            f"{printable(path)}: it holds {counted(len(models), 'model')}, and unflex rewrites "
            "one. Give that .tflite file itself."
        )
    return chosen(models, signatures)[0]


def _rewritten(model: Model) -> tuple[bytes, tuple[str, ...]]:
    from resolver_gen.flex.rewrite import Rewrite  # It needs LiteRT, which may be missing.

    rewrite = Rewrite(model)
    if rewrite.refusals:
        problems = problems_at(model, explain_refusals(model, rewrite))
        message = f"{counted(len(problems), 'Flex node')} would remain, so nothing was written:"
        raise UnsupportedError(message, problems)
    return rewrite.content(), (*other_ways(model, rewrite),)
