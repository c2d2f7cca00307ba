"""`resolver-gen [build] MODEL... -o OUTPUT`, and the same for each build of a config file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import Field, asdict, dataclass, make_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from resolver_gen import backends
from resolver_gen.cli import options
from resolver_gen.cli.config import FILE_NAME, find_config, read_builds
from resolver_gen.cli.console import working
from resolver_gen.cli.summary import print_reports, print_stale
from resolver_gen.errors import InputError, ResolverGenError
from resolver_gen.output.publish import place_of
from resolver_gen.text import listed, printable
from resolver_gen.validate.launch import spare_workers

if TYPE_CHECKING:
    from resolver_gen.reports import Report
    from resolver_gen.spec import BuildSpec


@dataclass(frozen=True)
class Written:
    """What is written"""

    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="PATH",
            help=(
                "resolver.py (the default), a .so, .dylib, .a, .aar, .cc or .h file, or a folder/."
            ),
        ),
    ] = None
    form: Annotated[
        str | None,
        Option(
            "--format",
            metavar="|".join(backends.formats()),
            help="By default, as the output's name suggests.",
        ),
    ] = None
    force: Annotated[bool, Option("--force", help="Replace files that you wrote or edited.")] = (
        False
    )
    self_test: Annotated[
        bool, Option("--self-test", help="Also write a check to run on the device.")
    ] = False
    max_bytes: Annotated[
        str | None, Option(metavar="SIZE", help="Fail if the build is larger, such as 1.5MB.")
    ] = None
    link_map: Annotated[
        Path | None, Option(metavar="FILE", help="Also write each function's address.")
    ] = None
    symbols: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write a debug file, or a folder of one for each target."),
    ] = None
    all_versions: Annotated[
        bool, Option("--all-versions", help="C++: register every version that LiteRT has.")
    ] = False


def _as_flag(declared: Field[Any]) -> tuple[str, Any, Any]:
    about = declared.metadata
    flag = Option(backends.flag_of(declared.name), metavar=about["metavar"], help=about["help"])
    return declared.name, Annotated[declared.type, flag], declared.default


OfFormats: Any = make_dataclass(
    "OfFormats",
    [*map(_as_flag, backends.all_options().values())],
    namespace={"__doc__": "For one format"},
    frozen=True,
)


@dataclass(frozen=True)
class Checked(options.Trial):
    """Validation"""

    no_validate: Annotated[bool, Option("--no-validate", help="Run nothing.")] = False


@dataclass(frozen=True)
class Project:
    """Several builds, and CI"""

    config: Annotated[
        Path | None,
        Option(metavar="FILE", help=f"With no MODEL: in place of the nearest {FILE_NAME}."),
    ] = None
    check: Annotated[
        bool, Option("--check", help="Write nothing. Fail if an output is missing or stale.")
    ] = False


GROUPS = (Written, options.Kept, options.Machine, Checked, OfFormats)


def command(
    written: Written,
    kept: options.Kept,
    machine: options.Machine,
    trial: Checked,
    of_formats: OfFormats,
    project: Project,
    console: options.Console,
    models: Annotated[list[Path] | None, options.MODELS] = None,
) -> None:
    """Write a resolver for the models, and validate it. This is the default command.

    With no MODEL, make each build in resolver-gen.toml, or in pyproject.toml's [tool.resolver-gen].
    """
    groups = (written, kept, machine, trial, of_formats)
    runs_here = not (trial.no_validate or trial.target_python or project.check)
    with working(console) as progress, spare_workers(2 if runs_here else 0):
        from resolver_gen import pipeline  # It is slow to import, and `inspect` must be quick.

        if models and project.config:
            raise InputError("--config has no meaning with a MODEL. Drop one of them.")
        for_all = replace(written, force=False), replace(trial, strict=False)
        given = (*for_all, kept, machine, replace(of_formats, clean=False))
        if not models and any(group != type(group)() for group in given):
            raise InputError("No model was given. Name one, or put those options in a config file.")
        specs = (
            {"": _spec(models, *groups)}
            if models
            else _configured(project.config, force=written.force, clean=of_formats.clean)
        )
        stale, reports = {}, dict[str, "Report"]()
        for name, spec in specs.items():
            if trial.strict:
                spec = replace(spec, validation=replace(spec.validation, strict=True))
            with _named(name, made=[*reports]):
                if project.check:
                    stale[name] = pipeline.stale_files(spec, progress)
                else:
                    reports[name] = pipeline.run(spec, progress)
    if project.check:
        print_stale(stale, as_json=console.as_json)
        raise Exit(int(any(stale.values())))
    print_reports(reports, as_json=console.as_json)


def _configured(path: Path | None, *, force: bool, clean: bool) -> "dict[str, BuildSpec]":
    if not (path := path or find_config()):
        raise InputError(
            f"No model was given, and there is no {FILE_NAME} here or above. Name a model."
        )
    specs: dict[str, BuildSpec] = {}
    for build in read_builds(path, GROUPS):
        with _named(build.name, path):
            spec = _spec(build.models, *(build.groups[group] for group in GROUPS))
            form = backends.named(spec.format)
            form.refuse_other_flags(spec.library_flags, spec.options)
            for_all = backends.given_options(clean=clean and form.takes("clean"))
            spec = replace(spec, force=spec.force or force, options={**spec.options, **for_all})
            for name, other in specs.items():
                if place_of(other.output) == place_of(spec.output):
                    form.load().refuse_sharing(spec, other, name)
        specs[build.name] = spec
    return specs


@contextmanager
def _named(build: str, config: Path | None = None, made: Sequence[str] = ()) -> Iterator[None]:
    try:
        yield
    except ResolverGenError as error:
        if build:
            start = f"{printable(config)}: " if config else ""
            end = f"\nAlready made: {listed(made)}." if made else ""
            error.args = (f"{start}build '{printable(build)}': {error}{end}",)
        raise


def _spec(
    models: list[Path],
    written: Written,
    kept: options.Kept,
    machine: options.Machine,
    trial: Checked,
    of_formats: OfFormats,
) -> "BuildSpec":
    from resolver_gen.model.spare import spare_ops
    from resolver_gen.spec import BuildSpec

    target = machine.target(trial.target_python)
    given, platform = backends.given_options(**asdict(of_formats)), target.platforms[0]
    form = backends.choose_format(written.form, written.output, platform, given)
    if trial.no_validate:
        _refuse_without_validation(trial, self_test=written.self_test)
    return BuildSpec(
        models,
        Path(written.output or form.output_for(platform)),
        form.name,
        xnnpack=not kept.no_xnnpack,
        fallback=not kept.no_fallback,
        keep_all_types=kept.keep_all_types,
        custom_ops=options.custom_ops(kept.custom_op),
        target=target,
        validate=not trial.no_validate,
        validation=trial.validation(),
        self_test=written.self_test,
        max_bytes=options.byte_count(written.max_bytes),
        link_map=written.link_map,
        symbols=written.symbols,
        force=written.force,
        spare_ops=spare_ops(kept.op or ()),
        signatures=kept.signature or (),
        all_versions=written.all_versions,
        exclude=kept.exclude or (),
        options=given,
    )


def _refuse_without_validation(trial: options.Trial, *, self_test: bool) -> None:
    """Refuse the flags that only validation uses.

    A self-test still runs stock here, and so takes inputs.
    """
    meaningless = {
        "--inputs": trial.inputs and not self_test,
        "--input-shape": trial.input_shape and not self_test,
        "--expected": trial.expected,
        "--reference": trial.reference is options.Reference.TENSORFLOW,
        "--target-python": trial.target_python,
        "--device": trial.device is not None,
    }
    for flag, given in meaningless.items():
        if given:
            raise InputError(f"{flag} has no meaning with --no-validate. Drop one of them.")
