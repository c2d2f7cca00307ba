"""The main job: models in, a validated slim interpreter out."""

from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from resolver_gen.api.plan import Plan
from resolver_gen.backends.python.bundle import Bundle, libraries_named_by
from resolver_gen.backends.python.self_test import make_self_test
from resolver_gen.backends.wheel import archive as wheels
from resolver_gen.errors import InputError, ValidationError
from resolver_gen.litert.link_map import make_link_map
from resolver_gen.litert.release import find_release, installed
from resolver_gen.litert.target import Target, host_machine
from resolver_gen.model.sources import Paths, StrPath, input_files, open_models
from resolver_gen.output.publish import publish, refuse_bad_outputs, scratch_folder
from resolver_gen.reports import Footprint, Progress, Report, quiet, selected_ops, written
from resolver_gen.text import printable
from resolver_gen.validate.options import NOT_VALIDATED, Validation, skipped
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.session import Setup, Stock


def build(
    models: Paths,
    output: StrPath,
    *,
    xnnpack: bool = True,
    keep_all_types: bool = False,
    custom_ops: Collection[str] = (),
    target: Target = Target(),
    validation: Validation | None = Validation(),
    wheel: bool = False,
    self_test: bool = False,
    max_bytes: int | None = None,
    link_map: StrPath | None = None,
    progress: Progress = quiet,
) -> Report:
    """Write a slim interpreter for some models.

    `output` is the `.py` file to write or, with `wheel`, a folder. `validation=None` skips
    validation. Nothing is written unless every check passes.
    """
    output = Path(output)
    progress("Reading the models")
    loaded = open_models(models)
    extra = [*(validation.files if validation else ()), *filter(None, [target.litert_wheel])]
    inputs = input_files(models, loaded, extra)
    if not wheel:
        refuse_bad_outputs([output], inputs)
        if output.suffix != ".py":
            raise InputError(f"{printable(output)}: Python cannot import it. Name a .py file.")
    with scratch_folder() as scratch, ExitStack() as stack:
        progress("Finding LiteRT")
        plan = Plan(loaded, find_release(target, scratch), xnnpack, keep_all_types, custom_ops)
        ops, modules = selected_ops(plan.selection), wheels.MODULES if wheel else ("resolver",)
        check = validation and stack.enter_context(
            plan.validating(validation, target, scratch, modules)
        )
        progress("Linking")
        bundle = plan.bundle()
        if wheel:
            name, content = wheels.make_wheel(bundle, loaded)
            deployed, files = wheels.installed_files(content), {output / name: content}
        else:
            deployed = bundle.files("resolver.py")
            files = {output.with_name(n): data for n, data in bundle.files(output.name).items()}
        footprint = _footprint(plan, bundle, sum(map(len, deployed.values())))
        _enforce_budget(footprint, max_bytes)
        progress("Validating")
        result = check.run(deployed, plan.users()) if check else skipped(NOT_VALIDATED)
        if self_test:
            baselines = check.stock.baselines() if check else _local_baselines(plan, scratch)
            foreign = not check and plan.release.machine != host_machine()
            files = _self_test_files(baselines, output, wheel=wheel, foreign=foreign) | files
    maps = {Path(link_map): make_link_map(plan.linker.program, bundle.library)} if link_map else {}
    refuse_bad_outputs([*maps, *files], inputs)
    replaced = set() if wheel else libraries_named_by(output)
    publish(maps | files)
    if replaced:
        _remove_orphans(output.parent, replaced)
    return Report(
        format="wheel" if wheel else "python",
        models=tuple(model.label for model in loaded),
        files=written(maps | files),
        ops=ops,
        available_ops=plan.runtime.op_count,
        validation=result,
        warnings=_warnings(plan),
        footprint=footprint,
    )


def _footprint(plan: Plan, bundle: Bundle, size: int) -> Footprint:
    release, glibc = plan.release, bundle.library.floor("GLIBC")
    needs = ["numpy", *["ml_dtypes"] * bundle.record.ml_dtypes, f"glibc {glibc}"]
    return Footprint(
        bytes=size,
        stock_bytes=release.installed_bytes,
        xnnpack=plan.xnnpack,
        litert=release.version,
        wheel_sha256=release.wheel_sha256,
        platform=f"linux-{release.machine}",
        python=release.python,
        glibc=glibc,
        needs=(*needs, f"libstdc++ (GLIBCXX_{bundle.library.floor('GLIBCXX')})"),
    )


def _enforce_budget(footprint: Footprint, max_bytes: int | None) -> None:
    if max_bytes is not None and footprint.bytes > max_bytes:
        advice = " --no-xnnpack gives the smallest build." if footprint.xnnpack else ""
        raise ValidationError(
            f"The build takes {footprint.bytes:,} bytes, over the --max-bytes of {max_bytes:,}. "
            f"`resolver-gen size` shows where they go.{advice}"
        )


def _warnings(plan: Plan) -> tuple[str, ...]:
    used = {entry.name for entry in plan.selection.supplied}
    warnings = [
        f"no model uses the custom op '{printable(op)}'" for op in plan.custom_ops if op not in used
    ]
    if not plan.release.tested:
        warnings.append(f"LiteRT {plan.release.version} is untested, so all types were kept")
    return tuple(warnings)


def _local_baselines(plan: Plan, scratch: Path) -> list[Baseline]:
    """A build that cannot be run here takes its reference outputs from this machine's LiteRT."""
    if not (release := plan.release if plan.release.runs_here else installed()):
        raise InputError(
            "--self-test needs reference outputs. Install ai-edge-litert, or use --target-python."
        )
    with Stock(
        Setup(plan.models, release, plan.xnnpack, plan.custom_ops, None, scratch), Validation()
    ) as stock:
        return stock.baselines()


def _self_test_files(
    baselines: list[Baseline], output: Path, *, wheel: bool, foreign: bool
) -> dict[Path, bytes]:
    if not any(baseline.stable for baseline in baselines):
        raise InputError(
            "No model gave repeatable outputs here, so there is nothing for --self-test to "
            "store. Drop it."
        )
    folder, stem = (output, "selftest") if wheel else (output.parent, f"{output.stem}_selftest")
    files = make_self_test(baselines, stem, None if wheel else output.name, foreign=foreign)
    return {folder / name: content for name, content in files.items()}


def _remove_orphans(folder: Path, libraries: set[str]) -> None:
    """Delete the library that the old resolver named, unless a resolver here names it still."""
    for script in folder.glob("*.py"):
        libraries -= libraries_named_by(script)
    for name in libraries:
        with suppress(OSError):
            (folder / name).unlink()
