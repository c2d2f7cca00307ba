"""`resolver-gen check MODEL...`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import resolver_gen
from resolver_gen.cli import options
from resolver_gen.cli.console import field, print_json, table, working
from resolver_gen.cli.summary import print_excluded, print_runtimes
from resolver_gen.errors import by_cause, describe
from resolver_gen.text import counted, listed, printable

if TYPE_CHECKING:
    from resolver_gen.api.check import CheckReport


def command(
    models: options.Models,
    console: options.Console,
    runtime: Annotated[
        str | None,
        Option(
            metavar="NAME", help="litert (the default without --resolver), micro or tflite-2.14."
        ),
    ] = None,
    resolver: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A Python, C++ or Micro resolver, or a slim build of any kind. It is never run.",
        ),
    ] = None,
    defines: Annotated[
        list[str] | None,
        Option(
            "-D", "--define", metavar="NAME[=VALUE]", help="Define a macro, as your build does."
        ),
    ] = None,
    undefines: Annotated[
        list[str] | None,
        Option("-U", "--undefine", metavar="NAME", help="Say that your build does not define it."),
    ] = None,
    include_paths: Annotated[
        list[Path] | None,
        Option("-I", "--include-path", metavar="FOLDER", help="Look for headers here too."),
    ] = None,
    no_xnnpack: options.NoXnnpack = False,
    custom_op: options.CustomOps = None,
    inputs: options.Inputs = None,
    input_shape: options.InputShapes = None,
    signature: options.Signatures = None,
    exclude: options.Exclusions = None,
    strict: Annotated[bool, Option("--strict", help="Fail if anything was not checked.")] = False,
) -> None:
    """Check the models against a runtime or an existing resolver, or check an app."""
    with working(console) as progress:
        progress("Checking")
        report = resolver_gen.check(
            models,
            runtime=runtime,
            resolver=resolver,
            xnnpack=not no_xnnpack,
            custom_ops=options.custom_ops(custom_op),
            inputs=inputs,
            input_shapes=options.input_shapes(input_shape),
            defines=defines or (),
            undefines=undefines or (),
            include_paths=include_paths or (),
            signatures=signature or (),
            exclude=exclude or (),
        )
    ok = not report.problems and not (strict and report.not_checked)
    if console.as_json:
        print_json(ok=ok, **asdict(report))
    else:
        problems = report.problems if console.verbose else by_cause(report.problems)
        print(_heading(report, len(problems)), *describe(problems), sep="\n")
        if report.runtimes or report.answers:
            _print_inventory(report)
        print_excluded(report.excluded)
        field("Add", report.lines_to_add)
        field("Not checked", report.not_checked)
        field("Warning", report.warnings)
        if not ok and not problems:
            print("With --strict, what was not checked is a failure.")
    raise Exit(0 if ok else 1)


def _heading(report: "CheckReport", problems: int) -> str:
    against = f" against {listed(report.against)}" * bool(report.against)
    if problems:
        return counted(problems, "problem") + against
    if not against or not report.models:
        return "No model was checked"
    return ("Checked in part" if report.answers and report.not_checked else "No problems") + against


def _print_inventory(report: "CheckReport") -> None:
    """Print an app's models and runtimes.

    The answers come by runtime, each with all of the models.
    """
    field("Models", [*map(printable, report.models)] or ["none"])
    print_runtimes(report.runtimes)
    rows = [
        (
            printable(each.abi or "-"),
            printable((each.runtime or "no runtime").rpartition("/")[2]),
            each.answer.replace("_", " "),
            printable(each.model),
        )
        for each in report.answers
    ]
    field("Answers", table(rows))
