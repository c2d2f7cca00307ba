"""`resolver-gen [build] MODEL... -o OUTPUT`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

import resolver_gen
from resolver_gen.cli import options
from resolver_gen.cli.console import working
from resolver_gen.cli.summary import print_report
from resolver_gen.errors import InputError
from resolver_gen.text import printable


class Format(StrEnum):
    PYTHON = "python"
    WHEEL = "wheel"
    CPP = "cpp"
    MICRO = "micro"


_BY_SUFFIX = {".py": Format.PYTHON, ".h": Format.MICRO, ".hpp": Format.MICRO}
_BY_SUFFIX |= dict.fromkeys((".cc", ".cpp", ".cxx"), Format.CPP)
_DEFAULT_OUTPUTS = {
    Format.PYTHON: "resolver.py",
    Format.WHEEL: "dist",
    Format.CPP: "selected_ops.cc",
    Format.MICRO: "resolver.h",
}


def command(
    models: options.Models,
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            help="resolver.py (the default), a .cc file, a .h file, or a folder for a wheel.",
        ),
    ] = None,
    form: Annotated[
        Format | None, Option("--format", help="By default, as the output's name suggests.")
    ] = None,
    no_xnnpack: options.NoXnnpack = False,
    keep_all_types: options.KeepAllTypes = False,
    custom_op: options.CustomOps = None,
    platform: options.Platform = None,
    python_version: options.PythonVersion = None,
    litert_version: options.LitertVersion = None,
    litert_wheel: options.LitertWheel = None,
    target_python: options.TargetPython = None,
    no_validate: Annotated[bool, Option("--no-validate", help="Run nothing.")] = False,
    inputs: options.Inputs = None,
    expected: options.Expected = None,
    reference: options.SecondReference = options.Reference.LITERT,
    timeout: options.Timeout = None,
    self_test: Annotated[
        bool, Option("--self-test", help="Also write a check to run on the device.")
    ] = False,
    max_bytes: Annotated[
        int | None, Option(metavar="N", min=0, help="Fail if the build is larger.")
    ] = None,
    link_map: Annotated[
        Path | None, Option(metavar="FILE", help="Also write each function's address.")
    ] = None,
    namespace: Annotated[
        str, Option(metavar="NAME", help="C++ and Micro: a namespace such as app::ops.")
    ] = "",
    tflite_path: Annotated[
        str | None,
        Option(
            metavar="PREFIX", help="C++ and Micro: the include prefix. [default: tensorflow/lite]"
        ),
    ] = None,
    header: Annotated[
        Path | None, Option(metavar="FILE", help="C++: also write this header.")
    ] = None,
    build_op_resolver: Annotated[
        bool, Option("--build-op-resolver", help="C++: add BuildOpResolver().")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write a resolver for the models, and validate it. This is the default command."""
    with working(as_json=as_json) as progress:
        form = form or _format_of(output)
        output = output or Path(_DEFAULT_OUTPUTS[form])
        slim, text = form in (Format.PYTHON, Format.WHEEL), f"--format {form}"
        tensorflow = reference is options.Reference.TENSORFLOW
        if no_validate:
            given = {"--inputs": inputs, "--expected": expected, "--reference": tensorflow}
            _refuse("--no-validate", given | {"--target-python": target_python})
        if slim:
            _refuse(text, {"--namespace": namespace, "--tflite-path": tflite_path})
        else:
            slim_only: dict[str, object] = {
                "--no-xnnpack": no_xnnpack,
                "--keep-all-types": keep_all_types,
                "--target": platform,
                "--python-version": python_version,
                "--litert-wheel": litert_wheel,
                "--link-map": link_map,
                "--target-python": target_python,
                "--self-test": self_test,
                "--max-bytes": max_bytes is not None,
            }
            _refuse(text, slim_only)
        if form is not Format.CPP:
            _refuse(text, {"--header": header, "--build-op-resolver": build_op_resolver})
        validation = (
            None if no_validate else options.validation(inputs, expected, reference, timeout)
        )
        custom_ops, prefix = options.custom_ops(custom_op), tflite_path or "tensorflow/lite"
        if slim:
            report = resolver_gen.build(
                models,
                output,
                xnnpack=not no_xnnpack,
                keep_all_types=keep_all_types,
                custom_ops=custom_ops,
                target=resolver_gen.Target(
                    platform, python_version, litert_version, litert_wheel, target_python
                ),
                validation=validation,
                wheel=form is Format.WHEEL,
                self_test=self_test,
                max_bytes=max_bytes,
                link_map=link_map,
                progress=progress,
            )
        elif form is Format.CPP:
            report = resolver_gen.write_cpp(
                models,
                output,
                namespace=namespace,
                tflite_path=prefix,
                header=header,
                build_op_resolver=build_op_resolver,
                custom_ops=custom_ops,
                litert_version=litert_version,
                validation=validation,
                progress=progress,
            )
        else:
            _refuse(text, {"--litert-version": litert_version, "--reference": tensorflow})
            report = resolver_gen.write_micro(
                models,
                output,
                namespace=namespace,
                tflite_path=prefix,
                custom_ops=custom_ops,
                validation=validation,
                progress=progress,
            )
    print_report(report, as_json=as_json)


def _format_of(output: Path | None) -> Format:
    if output and output.suffix.lower() not in _BY_SUFFIX:
        raise InputError(
            f"{printable(output)}: its name suggests no format. End it in .py, .cc or .h, or "
            "give --format."
        )
    return _BY_SUFFIX[output.suffix.lower()] if output else Format.PYTHON


def _refuse(context: str, given: dict[str, object]) -> None:
    for option, value in given.items():
        if value:
            raise InputError(f"{option} has no meaning with {context}. Drop one of them.")
