"""A build of any format: models, selection, link, render, validate, publish."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from resolver_gen import backends
from resolver_gen.backends.base import Backend, Product, VerifiedProduct
from resolver_gen.errors import UnsupportedError
from resolver_gen.model.exclusions import refusal_of_embedded, with_way_out
from resolver_gen.model.records import Model
from resolver_gen.model.signatures import chosen
from resolver_gen.model.sources import Found, find_models
from resolver_gen.output.ownership import refuse_foreign_files
from resolver_gen.output.publish import place_of, publish, refuse_bad_outputs
from resolver_gen.reports import Report, selected_ops, written
from resolver_gen.scratch import scratch_folder
from resolver_gen.selection import missing_weights
from resolver_gen.spec import BuildSpec
from resolver_gen.stages import Progress, quiet, stage
from resolver_gen.text import listed, printable
from resolver_gen.validate.verdict import Evidence, nothing_run, verdict

_T = TypeVar("_T")


def run(spec: BuildSpec, progress: Progress = quiet) -> Report:
    """Make a build. Nothing is written unless every check passes."""
    return _with_models(spec, progress, _build)


def stale_files(spec: BuildSpec, progress: Progress = quiet) -> list[Path]:
    """Return the files that a build would write or change. This writes none."""
    return _with_models(spec, progress, _compare)


def _with_models(
    spec: BuildSpec, progress: Progress, job: Callable[[BuildSpec, Found, list[str], Progress], _T]
) -> _T:
    """Read the models, and run a job on them.

    A model inside another file may be another runtime's, so the job goes on if it is refused.
    """
    backends.named(spec.format).refuse_other_flags(spec.library_flags, spec.options)
    with stage("Reading the models", progress):
        found = find_models(spec.models, spec.exclude)
        models = found.all_models() if spec.models or spec.needs_a_model else []
    left_out = [*found.not_read()]
    while True:
        try:
            return job(
                spec, replace(found, models=chosen(models, spec.signatures)), left_out, progress
            )
        except UnsupportedError as error:
            refused = [m for m in models if any(p.model == m.label for p in error.problems)]
            if not refused or refused == models or not all(m.is_embedded for m in refused):
                raise UnsupportedError(
                    error.heading, with_way_out(error.problems, models)
                ) from None
            left_out += [refusal_of_embedded(model, error.problems) for model in refused]
            models = [model for model in models if model not in refused]


def _build(spec: BuildSpec, found: Found, left_out: list[str], progress: Progress) -> Report:
    with _opened(spec, found) as backend:
        models = backend.models
        _guard(backend, found, backend.outputs())
        with stage("Selecting the ops", progress):
            selected = backend.select()
        with stage("Linking", progress):
            linked = backend.link(selected)
        with stage("Rendering", progress):
            product = backend.render(linked)
        evidence = nothing_run(models, "nothing was run (--no-validate)")
        if spec.validate:
            with stage("Validating", progress):
                product, evidence = _validate(backend, linked, product)
        if spare := [op.name for op in spec.spare_ops]:
            evidence.limits.append(f"the spare ops were not run as such: {listed(spare)}")
        evidence.unsearched += left_out
        validation = verdict(evidence, strict=spec.validation.strict)
        product = backend.complete(linked, product)
    with stage("Publishing", progress):
        left_behind = _publish(backend, found, product.verify(), backend.superseded(product))
    return Report(
        format=spec.format,
        models=tuple(model.label for model in models),
        files=written(product.files),
        ops=selected_ops(selected.selection),
        available_ops=selected.runtime.op_count,
        validation=validation,
        warnings=(
            *product.warnings,
            *_warnings(models),
            *found.exclusions.warnings(),
            *left_behind,
        ),
        footprint=next(iter(product.footprints), None),
        arena_bytes=product.arena_bytes,
        footprints=product.footprints,
        spare_ops=tuple(spare),
        excluded=found.exclusions.labels,
    )


def _validate(
    backend: Backend[Any, Any], linked: Any, product: Product
) -> tuple[Product, Evidence]:
    """Run the models, while a thread checks the structure of the libraries."""
    with ThreadPoolExecutor(1) as pool:
        structural_check = pool.submit(product.verify)
        try:
            return backend.validate(linked, product)
        finally:  # A fault in the link says more than the wrong output that it gives.
            structural_check.result()


def _publish(
    backend: Backend[Any, Any], found: Found, product: VerifiedProduct, superseded: Iterable[Path]
) -> list[str]:
    """Write the files, and return a warning for each earlier one that could not be removed."""
    _guard(backend, found, product.files)
    current = {*map(place_of, product.files)}
    earlier = {path for path in superseded if place_of(path) not in current}
    publish(product.files)
    return [*_remove(earlier)]


def _compare(spec: BuildSpec, found: Found, _: list[str], progress: Progress) -> list[Path]:
    with _opened(spec, found) as backend, stage("Comparing", progress):
        linked = backend.link(backend.select(), to_run=False)
        product = backend.render(linked)
        product.verify()  # That puts the libraries into the cache, for the next build.
        return backend.stale(linked, product)


@contextmanager
def _opened(spec: BuildSpec, found: Found) -> Iterator[Backend[Any, Any]]:
    with scratch_folder() as scratch, ExitStack() as workers:
        yield backends.named(spec.format).load()(spec, found.models, scratch, workers)


def _guard(backend: Backend[Any, Any], found: Found, outputs: Iterable[Path]) -> None:
    spec, outputs = backend.spec, list(outputs)
    refuse_bad_outputs(outputs, [*found.files, *backend.inputs()])
    if not spec.force:
        refuse_foreign_files(outputs, backend.recognises)


def _remove(paths: Iterable[Path]) -> Iterator[str]:
    for path in sorted(paths):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            yield f"the earlier {printable(path)} could not be removed: {error.strerror}"


def _warnings(models: Sequence[Model]) -> list[str]:
    firsts = (problem for model in models for problem in missing_weights(model)[:1])
    return [f"{problem}. {problem.advice}" for problem in firsts]
