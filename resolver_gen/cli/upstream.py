"""Accepts the flags of upstream's two generators, so that existing build scripts keep working."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import resolver_gen
from resolver_gen.cli import options
from resolver_gen.cli.console import working
from resolver_gen.cli.summary import print_report
from resolver_gen.errors import InputError, UnsupportedError
from resolver_gen.existing.source import read_source
from resolver_gen.manifest import manifest
from resolver_gen.output.cxx_names import conventional_functions
from resolver_gen.text import listed, printable, source_text

FLAGS = (
    "--input_models", "--output_registration", "--for_micro", "--input_tflite_files",
    "--common_tflite_path",
)  # fmt: skip
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
MICRO_HEADER = "gen_micro_mutable_op_resolver.h"


def command(
    console: options.Console,
    more_models: Annotated[list[Path] | None, Argument(readable=False)] = None,
    for_micro: Annotated[str, Option("--for_micro")] = "false",
    input_models: Annotated[str, Option("--input_models")] = "",
    output_registration: Annotated[str, Option("--output_registration")] = "",
    tflite_path: Annotated[str, Option("--tflite_path", "--tflite-path")] = "",
    namespace: str = "",
    common_tflite_path: Annotated[str, Option("--common_tflite_path")] = "",
    input_tflite_files: Annotated[str, Option("--input_tflite_files")] = "",
    output_dir: Annotated[str, Option("--output_dir")] = "",
    micro_header: Annotated[Path | None, Option("--verify_op_list_against_header")] = None,
    custom_op: options.CustomOps = None,
    no_validate: Annotated[bool, Option("--no-validate")] = False,
) -> None:
    """Stand in for generate_op_registrations or generate_micro_mutable_op_resolver_from_model."""
    with working(console) as progress:
        from resolver_gen import pipeline
        from resolver_gen.spec import BuildSpec

        if for_micro not in _BOOLEANS:
            raise InputError(f"--for_micro={printable(for_micro)}: write true or false.")
        if output_registration:
            models = [*_split(input_models, ""), *(more_models or ())]
            output, micro = Path(output_registration), _BOOLEANS[for_micro]
        elif input_tflite_files and output_dir:
            models = [*_split(input_tflite_files, common_tflite_path), *(more_models or ())]
            output, micro = Path(output_dir, MICRO_HEADER), True
        else:
            raise InputError(
                "Give --input_models with --output_registration, or --input_tflite_files with "
                "--output_dir."
            )
        given = options.custom_ops(custom_op)
        guessed, flex = _foreign_ops(models, given) if models and not micro else ({}, [])
        if micro_header and micro and models:
            _require_methods(models, micro_header)
        spec = BuildSpec(
            models,
            output,
            "micro" if micro else "cpp",
            custom_ops={**guessed, **dict.fromkeys(flex), **given},
            validate=bool(models) and not no_validate,
            options={"namespace": namespace, "tflite_path": tflite_path},
            force=True,  # Upstream overwrites its output too.
            needs_a_model=not output_registration,  # Bazel's rule gives none by default.
        )
        report = pipeline.run(spec, progress)
        notes = [
            f"your application must define {name}() for '{printable(op)}'"
            for op, name in guessed.items()
        ]
        if _BOOLEANS[for_micro]:
            notes.append("this is a header for today's TFLite Micro, so include it")
        report = replace(report, warnings=(*report.warnings, *notes))
    print_report(report, as_json=console.as_json)


def _split(names: str, folder: str) -> list[Path]:
    return [Path(folder, name.strip()) for name in names.split(",") if name.strip()]


def _foreign_ops(
    models: list[Path], given: dict[str, str | None]
) -> tuple[dict[str, str], list[str]]:
    """Return the custom and Flex ops that LiteRT lacks.

    Upstream expects a function by a conventional name for any custom op, and none for Flex.
    """
    known = {op.name for op in manifest().customs.values() if op.kernel or op.xnnpack}
    ops = [
        op
        for info in resolver_gen.inspect(models)
        for op in info.ops
        if op.name not in {*known, *given}
    ]
    guessed = conventional_functions({op.name for op in ops if op.kind == "custom"})
    return guessed, [op.name for op in ops if op.kind == "flex"]


def _require_methods(models: list[Path], header: Path) -> None:
    """Check that the user's copy of TFLite Micro has every method that will be called."""
    declared = set(re.findall(r"\bAdd\w+", source_text(read_source(header))))
    used = {op.name for info in resolver_gen.inspect(models) for op in info.ops}
    if missing := sorted(
        {op.micro for op in manifest().ops if op.micro and op.name in used} - declared
    ):
        raise UnsupportedError(
            f"{printable(header)}: it lacks {listed(missing)}. Update TFLite Micro."
        )
