"""The functions that write files. Each describes its build, and the pipeline does the rest."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from resolver_gen import backends, pipeline
from resolver_gen.litert.target import Target
from resolver_gen.model import spare
from resolver_gen.model.sources import Paths, StrPath
from resolver_gen.reports import Report
from resolver_gen.spec import BuildSpec
from resolver_gen.stages import Progress, quiet
from resolver_gen.validate.options import Validation


def build(
    models: Paths,
    output: StrPath,
    *,
    xnnpack: bool = True,
    fallback: bool = True,
    keep_all_types: bool = False,
    custom_ops: Collection[str] = (),
    target: Target = Target(),
    validation: Validation | None = Validation(),
    wheel_name: str | None = None,
    format: str | None = None,
    self_test: bool | Validation = False,
    max_bytes: int | None = None,
    link_map: StrPath | None = None,
    embed: bool = False,
    force: bool = False,
    clean: bool = False,
    aar: StrPath | None = None,
    symbols: StrPath | None = None,
    spare_ops: Collection[str] = (),
    signatures: Collection[str] = (),
    exclude: Collection[str] = (),
    library_name: str | None = None,
    pod_version: str | None = None,
    strippable: bool = False,
    progress: Progress = quiet,
) -> Report:
    """Write a slim interpreter or a slim C library for some models.

    `output` chooses the format as `-o` does: a library's file, a `.py`, `.aar` or `.xcframework`,
    or a folder for wheels, for Android's `jniLibs` or for an iOS pod. `format="c"` makes a folder
    an SDK. An AAR is a copy of the official `aar`. `wheel_name` makes the wheel stand in for
    another distribution, and `clean` removes the wheels that it replaces.

    `validation=None` skips validation; `self_test` may then be a `Validation` that gives the
    self-test its inputs. Nothing is written unless every check passes, and only `force` replaces a
    file that is not ours, or that was edited. `spare_ops` takes what `--op` does, and the other
    arguments are the flags of their names.
    """
    options = backends.given_options(
        embed=embed,
        wheel_name=wheel_name,
        clean=clean,
        aar=aar and Path(aar),
        library_name=library_name,
        pod_version=pod_version,
        strippable=strippable,
    )
    spec = BuildSpec(
        models,
        Path(output),
        backends.choose_format(format, os.fspath(output), target.platforms[0], options).name,
        xnnpack=xnnpack,
        fallback=fallback,
        keep_all_types=keep_all_types,
        custom_ops=dict.fromkeys(custom_ops),
        target=target,
        validate=validation is not None,
        validation=validation or (self_test if isinstance(self_test, Validation) else Validation()),
        self_test=bool(self_test),
        max_bytes=max_bytes,
        link_map=Path(link_map) if link_map else None,
        force=force,
        symbols=Path(symbols) if symbols else None,
        spare_ops=spare.spare_ops(spare_ops),
        signatures=signatures,
        exclude=exclude,
        options=options,
    )
    return pipeline.run(spec, progress)


def write_cpp(
    models: Paths,
    output: StrPath,
    *,
    namespace: str = "",
    tflite_path: str = "tensorflow/lite",
    header: StrPath | None = None,
    build_op_resolver: bool = False,
    custom_ops: Mapping[str, str | None] | None = None,
    litert_version: str | None = None,
    spare_ops: Collection[str] = (),
    all_versions: bool = False,
    validation: Validation | None = Validation(),
    force: bool = False,
    exclude: Collection[str] = (),
    progress: Progress = quiet,
) -> Report:
    """Write a C++ resolver, and its header if `header` names one.

    `custom_ops` maps an op to the function that registers it, or to None if the application or a
    delegate adds the op by itself.
    """
    spec = BuildSpec(
        models,
        Path(output),
        "cpp",
        custom_ops=custom_ops or {},
        target=Target(litert_version=litert_version),
        validate=validation is not None,
        validation=validation or Validation(),
        options=backends.given_options(
            namespace=namespace,
            tflite_path=tflite_path,
            header=Path(header) if header else None,
            build_op_resolver=build_op_resolver,
        ),
        spare_ops=spare.spare_ops(spare_ops),
        all_versions=all_versions,
        force=force,
        exclude=exclude,
    )
    return pipeline.run(spec, progress)


def write_micro(
    models: Paths,
    output: StrPath,
    *,
    namespace: str = "",
    tflite_path: str = "tensorflow/lite",
    custom_ops: Mapping[str, str | None] | None = None,
    validation: Validation | None = Validation(),
    keep_all_types: bool = False,
    spare_ops: Collection[str] = (),
    force: bool = False,
    exclude: Collection[str] = (),
    progress: Progress = quiet,
) -> Report:
    """Write a header for TFLite Micro. TensorFlow is no reference for it.

    `custom_ops` maps an op to a function that returns its `TFLMRegistration*`, or to None to leave
    room for the application to add it. `keep_all_types` gives only generic registrations.
    """
    spec = BuildSpec(
        models,
        Path(output),
        "micro",
        spare_ops=spare.spare_ops(spare_ops),
        keep_all_types=keep_all_types,
        custom_ops=custom_ops or {},
        validate=validation is not None,
        validation=replace(validation or Validation(), tensorflow=False),
        options={"namespace": namespace, "tflite_path": tflite_path},
        force=force,
        exclude=exclude,
    )
    return pipeline.run(spec, progress)
