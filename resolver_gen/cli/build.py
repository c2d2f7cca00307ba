"""`resolver-gen [build] MODEL... -o OUTPUT`, and the same for each build of a config file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from resolver_gen import backends
from resolver_gen.cli import options
from resolver_gen.cli.config import FILE_NAME, find_config, read_builds
from resolver_gen.cli.console import working
from resolver_gen.cli.summary import print_reports, print_stale
from resolver_gen.errors import InputError, ResolverGenError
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
            help="resolver.py (the default), a .so, .a, .aar, .cc or .h file, or a folder/.",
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
    embed: Annotated[
        bool, Option("--embed", help="Python: put the library inside resolver.py, for packagers.")
    ] = False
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
        Option(metavar="FILE", help="Also write a debug file, or a folder of one for each ABI."),
    ] = None
    wheel_name: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Wheel: ai-edge-litert (the default), tflite-runtime or tensorflow.",
        ),
    ] = None
    clean: Annotated[
        bool, Option("--clean", help="Wheel: remove earlier ones of that name for the same CPU.")
    ] = False
    library_name: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="In a folder: the library's name, such as libLiteRt.so for LiteRT 2.",
        ),
    ] = None
    aar: Annotated[
        Path | None, Option(metavar="FILE", help="AAR: the official one, to make a slim copy of.")
    ] = None

    def format(self, *, android: bool) -> backends.Format:
        if self.form is not None or self.output is None:
            usual = "aar" if self.aar else "jnilibs" if android else "python"
            return backends.named(usual if self.form is None else self.form)
        by_ending = {e: form for form in backends.formats().values() for e in form.endings}
        ending = Path(self.output).suffix.lower()
        if self.output.endswith(("/", os.sep)) or (
            ending not in by_ending and os.path.isdir(self.output)
        ):
            ending = backends.FOLDER
        if android and ending in (backends.FOLDER, ""):
            return backends.named("jnilibs")
        if ending not in by_ending:
            raise InputError(
                f"{printable(self.output)}: its name suggests no format. End it in .py, .so, .a, "
                ".aar, .cc or .h, or in / for a wheel's folder, or give --format."
            )
        return by_ending[ending]


@dataclass(frozen=True)
class Cxx:
    """C++ and Micro"""

    namespace: Annotated[str, Option(metavar="NAME", help="A namespace such as app::ops.")] = ""
    tflite_path: Annotated[
        str | None,
        Option(metavar="PREFIX", help="The include prefix. [default: tensorflow/lite]"),
    ] = None
    header: Annotated[Path | None, Option(metavar="FILE", help="C++: also write this header.")] = (
        None
    )
    build_op_resolver: Annotated[
        bool, Option("--build-op-resolver", help="C++: add BuildOpResolver().")
    ] = False
    all_versions: Annotated[
        bool, Option("--all-versions", help="C++: register every version that LiteRT has.")
    ] = False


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


GROUPS = (Written, options.Kept, options.Machine, Checked, Cxx)


def command(
    written: Written,
    kept: options.Kept,
    machine: options.Machine,
    trial: Checked,
    cxx: Cxx,
    project: Project,
    console: options.Console,
    models: Annotated[list[Path] | None, options.MODELS] = None,
) -> None:
    """Write a resolver for the models, and validate it. This is the default command.

    With no MODEL, make each build in resolver-gen.toml, or in pyproject.toml's [tool.resolver-gen].
    """
    groups = (written, kept, machine, trial, cxx)
    runs_here = not (trial.no_validate or trial.target_python or project.check)
    with working(console) as progress, spare_workers(2 if runs_here else 0):
        from resolver_gen import pipeline  # It is slow to import, and `inspect` must be quick.

        if models and project.config:
            raise InputError("--config has no meaning with a MODEL. Drop one of them.")
        for_all = replace(written, force=False, clean=False), replace(trial, strict=False)
        given = (*for_all, kept, machine, cxx)
        if not models and any(group != type(group)() for group in given):
            raise InputError("No model was given. Name one, or put those options in a config file.")
        specs = {"": _spec(models, *groups)} if models else _configured(project.config, written)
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


def _configured(path: Path | None, written: Written) -> "dict[str, BuildSpec]":
    if not (path := path or find_config()):
        raise InputError(
            f"No model was given, and there is no {FILE_NAME} here or above. Name a model."
        )
    specs: dict[str, BuildSpec] = {}
    for build in read_builds(path, GROUPS):
        with _named(build.name, path):
            spec = _spec(build.models, *(build.groups[group] for group in GROUPS))
            backends.named(spec.format).refuse_other_flags(spec.particular_flags)
            clean = spec.clean or (written.clean and spec.format == "wheel")
            spec = replace(spec, force=spec.force or written.force, clean=clean)
            for name, other in specs.items():
                _refuse_clash(spec, other, name)
        specs[build.name] = spec
    return specs


def _refuse_clash(spec: "BuildSpec", other: "BuildSpec", name: str) -> None:
    from resolver_gen.backends.wheel.names import distribution_named
    from resolver_gen.litert.target import host_machine

    if os.path.realpath(other.output) != os.path.realpath(spec.output):
        return
    ours, theirs = ({each.platform for each in s.target.each()} for s in (spec, other))
    are_apart = not ours & theirs or spec.library_name != other.library_name
    if spec.format == other.format == "jnilibs" and are_apart:
        return
    if spec.format != "wheel":
        raise InputError(f"build '{printable(name)}' has that output too. Change one.")
    machines = {each.target.machine or host_machine() for each in (spec, other)}
    names = {distribution_named(each.wheel_name)[0] for each in (spec, other)}
    if (spec.clean or other.clean) and len(machines) == len(names) == 1:
        raise InputError(
            f"build '{printable(name)}' puts a wheel of the same name there, so --clean would "
            "remove one of the two. Give each its own folder."
        )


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
    cxx: Cxx,
) -> "BuildSpec":
    from resolver_gen.model.spare import spare_ops
    from resolver_gen.spec import BuildSpec

    target = machine.target(trial.target_python)
    form = written.format(android=target.is_android)
    usual_output = "sdk" if form.name == "c" and target.is_android else form.default_output
    if trial.no_validate:
        _refuse_without_validation(trial, self_test=written.self_test)
    return BuildSpec(
        models,
        Path(written.output or usual_output),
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
        namespace=cxx.namespace,
        tflite_path=cxx.tflite_path or None,
        header=cxx.header,
        build_op_resolver=cxx.build_op_resolver,
        embed=written.embed,
        force=written.force,
        wheel_name=written.wheel_name,
        clean=written.clean,
        aar=written.aar,
        spare_ops=spare_ops(kept.op or ()),
        signatures=kept.signature or (),
        all_versions=cxx.all_versions,
        exclude=kept.exclude or (),
        library_name=written.library_name,
    )


def _refuse_without_validation(trial: options.Trial, *, self_test: bool) -> None:
    """A self-test still runs stock here, and so takes inputs."""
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
