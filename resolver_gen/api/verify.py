"""Repeats the validation of a resolver that was generated earlier."""

from collections.abc import Collection
from pathlib import Path

from resolver_gen.backends.c import stored as c
from resolver_gen.backends.python import stored as python
from resolver_gen.errors import InputError
from resolver_gen.existing.c_library import libraries_in
from resolver_gen.existing.read import slim_libraries
from resolver_gen.litert.target import Target
from resolver_gen.model.sources import Paths, StrPath, find_models, is_ios_app
from resolver_gen.scratch import scratch_folder
from resolver_gen.stages import Progress, quiet, stage
from resolver_gen.text import printable
from resolver_gen.validate.options import Validation
from resolver_gen.validate.verdict import ValidationReport, verdict


def verify(
    resolver: StrPath,
    models: Paths,
    *,
    target: Target = Target(),
    validation: Validation = Validation(),
    exclude: Collection[str] = (),
    progress: Progress = quiet,
) -> ValidationReport:
    """Validate a `resolver.py`, a wheel, a C library or archive, or any folder of those again.

    Of `target`, only `litert_wheel` and `python_command` count: the resolver records the rest.
    """
    if is_ios_app(Path(resolver)):
        raise InputError(
            f"{printable(resolver)}: a build cannot be run again once it is linked into an app. "
            "Verify its xcframework, and use `check` for the app."
        )
    with stage("Reading the models", progress):
        found = find_models(models, exclude)
        loaded = found.all_models()
    with scratch_folder() as scratch, stage("Validating", progress):
        if libraries := slim_libraries(Path(resolver)):
            in_sdk = Path(resolver).is_dir()
            archives = libraries_in(libraries[0].path.with_suffix(".a")) if in_sdk else []
            evidence = c.validate_stored(libraries, loaded, target, validation, scratch, archives)
        else:
            evidence = python.validate_stored(Path(resolver), loaded, target, validation, scratch)
    evidence.unsearched += found.not_read()
    evidence.limits += [
        f"--exclude leaves out {printable(label)}" for label in found.exclusions.labels
    ]
    return verdict(evidence, strict=validation.strict)
