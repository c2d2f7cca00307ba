"""Validates C libraries that were generated earlier."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from elftools.common.exceptions import ELFError

from resolver_gen.backends.c.android import validate_android
from resolver_gen.backends.c.client import CLIENT, of_an_archive, with_archive_run, with_client
from resolver_gen.backends.workload import stored_workload
from resolver_gen.errors import ValidationError
from resolver_gen.existing.c_library import CLibrary
from resolver_gen.existing.compare import compare_resolver
from resolver_gen.link import LinkError
from resolver_gen.litert.linker import loadable
from resolver_gen.litert.target import Target
from resolver_gen.model.records import Model
from resolver_gen.platforms import platforms
from resolver_gen.platforms.android import Android
from resolver_gen.text import listed, printable
from resolver_gen.validate.options import Validation
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.verdict import Evidence


def validate_stored(
    stored: Sequence[CLibrary],
    models: Sequence[Model],
    target: Target,
    options: Validation,
    scratch: Path,
    archives: Sequence[CLibrary] = (),
) -> Evidence:
    """`stored` are one build's libraries, and `archives` those that an SDK has besides.

    `models` may be only some of those that it is for.
    """
    record = stored[0].record
    target = replace(target, python_version=None)  # Any Python can call it.
    workload, target = stored_workload(record, models, target, scratch)
    if isinstance(workload.platform, Android):
        libraries = dict(_read_for_android(each, workload.models) for each in stored)
        evidence = validate_android(libraries, workload, options, scratch, link_here=False)
        evidence.checked.insert(1, "it has the models' ops, versions and types")
    else:
        with workload.stock(options, target, scratch) as stock, SlimCheck(stock, CLIENT) as check:
            evidence = check.run(with_client(_loadable(stored[0])))
            if workload.platform.linker_format.is_archive(stored[0].content):
                evidence = of_an_archive(evidence)
            for archive in archives:
                evidence = with_archive_run(evidence, stock, _loadable(archive))
    if unused := record.ops.keys() - {*workload.facts, *record.spare_ops}:
        evidence.warnings.append(f"these models do not use {listed(sorted(unused))}")
    return evidence


def _loadable(library: CLibrary) -> bytes:
    try:
        return loadable(library.content, platforms()[library.record.platform])
    except LinkError as error:
        raise ValidationError(
            f"{printable(library.path)}: {printable(error)}. Regenerate it."
        ) from None


def _read_for_android(library: CLibrary, models: Sequence[Model]) -> tuple[Android, bytes]:
    """Raise for all that shows without running it."""
    platform, path, content = platforms()[library.record.platform], library.path, _loadable(library)
    try:
        objections = platform.objections(content)
    except (ELFError, ValueError, AttributeError, TypeError, OverflowError):
        objections = ["it is damaged"]
    if objections or not isinstance(platform, Android):
        cause = objections[0] if objections else f"it is for {platform.name}"
        raise ValidationError(
            f"{printable(path)}: Android would not load it: {printable(cause)}. Regenerate it."
        )
    if problems := compare_resolver(models, library.as_resolver(), ()).problems:
        raise ValidationError(f"{printable(path)} cannot run these models:", problems)
    return platform, content
