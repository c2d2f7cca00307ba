"""`resolver-gen [build] MODEL... -o OUTPUT`"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from resolver_gen import backends
from resolver_gen.cli import options
from resolver_gen.cli.console import working
from resolver_gen.cli.summary import print_report
from resolver_gen.errors import InputError
from resolver_gen.text import printable
from resolver_gen.validate.launch import spare_workers


@dataclass(frozen=True)
class Written:
    """What is written, and where."""

    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="PATH",
            help="resolver.py (the default), a .so, .cc or .h file, or a folder/.",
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
    force: Annotated[
        bool, Option("--force", help="Replace files that resolver-gen did not write.")
    ] = False
    embed: Annotated[
        bool, Option("--embed", help="Python: put the library inside resolver.py, for packagers.")
    ] = False
    self_test: Annotated[
        bool, Option("--self-test", help="Also write a check to run on the device.")
    ] = False
    max_bytes: Annotated[
        int | None, Option(metavar="N", min=0, help="Fail if the build is larger.")
    ] = None
    link_map: Annotated[
        Path | None, Option(metavar="FILE", help="Also write each function's address.")
    ] = None
    wheel_name: Annotated[
        str | None,
        Option(metavar="NAME", help="Wheel: ai-edge-litert (the default) or tflite-runtime."),
    ] = None

    def format(self) -> backends.Format:
        if self.form is not None or self.output is None:
            return backends.named("python" if self.form is None else self.form)
        by_ending = {e: form for form in backends.formats().values() for e in form.endings}
        ending = Path(self.output).suffix.lower()
        if self.output.endswith(("/", os.sep)) or (
            ending not in by_ending and os.path.isdir(self.output)
        ):
            ending = backends.FOLDER
        if ending not in by_ending:
            raise InputError(
                f"{printable(self.output)}: its name suggests no format. End it in .py, .so, .cc "
                "or .h, or in / for a wheel's folder, or give --format."
            )
        return by_ending[ending]


@dataclass(frozen=True)
class Cxx:
    """How C++ text is written."""

    namespace: Annotated[
        str, Option(metavar="NAME", help="C++ and Micro: a namespace such as app::ops.")
    ] = ""
    tflite_path: Annotated[
        str | None,
        Option(
            metavar="PREFIX", help="C++ and Micro: the include prefix. [default: tensorflow/lite]"
        ),
    ] = None
    header: Annotated[Path | None, Option(metavar="FILE", help="C++: also write this header.")] = (
        None
    )
    build_op_resolver: Annotated[
        bool, Option("--build-op-resolver", help="C++: add BuildOpResolver().")
    ] = False


def command(
    models: options.Models,
    written: Written,
    kept: options.Kept,
    machine: options.Machine,
    trial: options.Trial,
    cxx: Cxx,
    console: options.Console,
    no_validate: Annotated[bool, Option("--no-validate", help="Run nothing.")] = False,
) -> None:
    """Write a resolver for the models, and validate it. This is the default command."""
    runs_here = not no_validate and not trial.target_python
    with working(console) as progress, spare_workers(2 if runs_here else 0):
        from resolver_gen import pipeline  # It is slow to import, and `inspect` must be quick.
        from resolver_gen.spec import BuildSpec

        form = written.format()
        if no_validate:
            _refuse_without_validation(trial, self_test=written.self_test)
        spec = BuildSpec(
            models,
            Path(written.output or form.default_output),
            form.name,
            xnnpack=not kept.no_xnnpack,
            fallback=not kept.no_fallback,
            keep_all_types=kept.keep_all_types,
            custom_ops=options.custom_ops(kept.custom_op),
            target=machine.target(trial.target_python),
            validate=not no_validate,
            validation=trial.validation(),
            self_test=written.self_test,
            max_bytes=written.max_bytes,
            link_map=written.link_map,
            namespace=cxx.namespace,
            tflite_path=cxx.tflite_path or None,
            header=cxx.header,
            build_op_resolver=cxx.build_op_resolver,
            embed=written.embed,
            force=written.force,
            wheel_name=written.wheel_name,
        )
        report = pipeline.run(spec, progress)
    print_report(report, as_json=console.as_json)


def _refuse_without_validation(trial: options.Trial, *, self_test: bool) -> None:
    """A self-test still runs stock here, and so takes inputs."""
    meaningless = {
        "--inputs": trial.inputs and not self_test,
        "--input-shape": trial.input_shape and not self_test,
        "--expected": trial.expected,
        "--reference": trial.reference is options.Reference.TENSORFLOW,
        "--target-python": trial.target_python,
    }
    for flag, given in meaningless.items():
        if given:
            raise InputError(f"{flag} has no meaning with --no-validate. Drop one of them.")
