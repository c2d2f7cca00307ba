"""Repeats the validation of a resolver that was generated earlier."""

from pathlib import Path

from resolver_gen.backends.c import stored as c
from resolver_gen.backends.python import stored as python
from resolver_gen.existing.c_library import ARCHIVE_IN_SDK, libraries_in
from resolver_gen.existing.read import slim_libraries
from resolver_gen.litert.target import Target
from resolver_gen.model.sources import Paths, StrPath, open_models
from resolver_gen.scratch import scratch_folder
from resolver_gen.stages import Progress, quiet, stage
from resolver_gen.validate.options import Validation
from resolver_gen.validate.verdict import ValidationReport, verdict


def verify(
    resolver: StrPath,
    models: Paths,
    *,
    target: Target = Target(),
    validation: Validation = Validation(),
    progress: Progress = quiet,
) -> ValidationReport:
    """Validate a `resolver.py`, a wheel, a C library or archive, an SDK, jniLibs or an app again.

    Of `target`, only `litert_wheel` and `python_command` count: the resolver records the rest.
    """
    with stage("Reading the models", progress):
        loaded = open_models(models)
    with scratch_folder() as scratch, stage("Validating", progress):
        if libraries := slim_libraries(Path(resolver)):
            archives = libraries_in(Path(resolver, ARCHIVE_IN_SDK))
            evidence = c.validate_stored(libraries, loaded, target, validation, scratch, archives)
        else:
            evidence = python.validate_stored(Path(resolver), loaded, target, validation, scratch)
    return verdict(evidence, strict=validation.strict)
