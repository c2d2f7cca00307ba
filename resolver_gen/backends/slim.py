"""What the formats that hold slim libraries share. A build has one for each of its platforms."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from resolver_gen.backends.base import Backend, Product, Selected
from resolver_gen.backends.fallback import find_delegation
from resolver_gen.backends.self_test import is_self_test_data, is_self_test_of
from resolver_gen.backends.symbols import debug_paths, is_debug_file
from resolver_gen.backends.workload import Workload
from resolver_gen.errors import InputError, ValidationError
from resolver_gen.litert.link_map import LINK_MAP_HEADING, make_link_map
from resolver_gen.litert.linker import SlimLibrary
from resolver_gen.litert.package import find_package, installed
from resolver_gen.litert.target import Target, host_machine
from resolver_gen.platforms import android
from resolver_gen.reports import Footprint
from resolver_gen.selection import select
from resolver_gen.shim.api import Api
from resolver_gen.stages import stage
from resolver_gen.text import listed, printable
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.slim import Client, SlimCheck
from resolver_gen.validate.stock import extra_imports
from resolver_gen.validate.verdict import Evidence

NOTICE = "libslim.NOTICE.txt"
"""Its text is the same for every library, so several in one folder share it."""
_NOTICE_OPENING = " library beside this file is derived from libpywrap_litert_common.so"


@dataclass(frozen=True)
class SlimSelected(Selected):
    """The same models and ops for each platform. `selection` has only the versions in use."""

    workloads: tuple[Workload, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Deployment:
    """One library. `files` are written here, and become `installed` on a device.

    That needs `python` or later, if any.
    """

    workload: Workload
    library: SlimLibrary
    library_name: str
    files: dict[Path, bytes]
    installed: dict[str, bytes]
    python: str | None = None

    @property
    def installed_bytes(self) -> int:
        return sum(map(len, self.installed.values()))


@dataclass(frozen=True)
class SlimBuild:
    """With a `check`, stock is running, and the links' own checks have been put off."""

    deployments: tuple[Deployment, ...]
    warnings: tuple[str, ...]
    check: SlimCheck | None = None
    link_checks: Sequence[Callable[[], None]] = ()


class SlimBackend(Backend[SlimSelected, SlimBuild]):
    """A subclass says what its library exports, what it ships, and how validation calls that."""

    serves_android = False

    @property
    @abstractmethod
    def client(self) -> Client: ...

    @property
    def is_android(self) -> bool:
        return self.spec.target.is_android

    @property
    @abstractmethod
    def self_test_script(self) -> Path: ...

    @abstractmethod
    def api(self) -> Api: ...

    @abstractmethod
    def deploy(self, workload: Workload, library: SlimLibrary) -> Deployment: ...

    @abstractmethod
    def self_test(self, baselines: Sequence[Baseline], *, foreign: bool) -> dict[Path, bytes]:
        """`foreign` baselines are from another kind of machine than the target."""

    def targets(self) -> list[Target]:
        """One for each library."""
        return self.spec.target.each()

    def outputs(self) -> list[Path]:
        self_test = [self.self_test_script, self.self_test_script.with_suffix(".npz")]
        others = [*filter(None, [self.spec.link_map]), *self._debug_files]
        return [*others, *(self_test if self.spec.self_test else [])]

    @property
    def _debug_files(self) -> list[Path]:
        given = self.spec.symbols
        return debug_paths(given, [each.platform for each in self.targets()]) if given else []

    def recognises(self, path: Path, text: str) -> bool:
        first_line = text.partition("\n")[0]
        headed = first_line.endswith(LINK_MAP_HEADING) or _NOTICE_OPENING in first_line
        return headed or is_self_test_data(path) or is_debug_file(path)

    def select(self) -> SlimSelected:
        spec = self.spec
        if not spec.fallback and not spec.xnnpack:
            raise InputError("--no-fallback with --no-xnnpack leaves no kernel. Drop one of them.")
        self._refuse_for_platform()
        workloads, warnings = [*map(self._workload, self.targets())], tuple[str, ...]()
        if not spec.fallback:  # What XNNPACK takes is the same on every CPU.
            timeout = spec.validation.timeout
            delegation = find_delegation(workloads[0], spec.target, self.scratch, timeout)
            dropped = delegation.ops - {op.name for op in spec.spare_ops}
            workloads = [replace(each, without_fallback=dropped) for each in workloads]
            warnings = delegation.warnings
        runtime = workloads[0].runtime
        in_use = select(self.models, runtime, spec.spare_ops, all_versions=spec.all_versions)
        return SlimSelected(runtime, in_use, (*workloads,), warnings)

    def _refuse_for_platform(self) -> None:
        if self.is_android and not self.serves_android:
            raise InputError(
                f"--format {self.spec.format} is for Linux. For Android, name a jniLibs folder or "
                "a .so file as the output."
            )
        if self.is_android and self.spec.self_test:
            raise InputError("--self-test needs Python, which Android lacks. Use --device.")

    def _workload(self, target: Target) -> Workload:
        spec = self.spec
        if not target.python_command:  # The library is the same for every Python.
            target = replace(target, python_version=None)
        package = find_package(target, self.scratch / (target.platform or "host"))
        platform = target.destination(str(package.machine))
        return Workload(
            self.models,
            package,
            platform,
            spec.xnnpack,
            spec.keep_all_types,
            spec.custom_ops,
            spare_ops=spec.spare_ops,
            signatures=spec.signatures,
        )

    def link(self, selected: SlimSelected, *, to_run: bool = True) -> SlimBuild:
        spec, workloads, check = self.spec, selected.workloads, None
        if spec.validate and to_run:
            # Stock runs while we link, and the links are checked while the result runs.
            stock = workloads[0].stock(spec.validation, spec.target, self.scratch)
            self.workers.enter_context(stock)
            check = self.workers.enter_context(SlimCheck(stock, self.client))
        libraries = [each.link(self.api()) for each in workloads]
        link_checks = [each.structural_check for each in libraries]
        deployments = tuple(map(self.deploy, workloads, libraries))
        warnings = (*selected.warnings, *self.warnings(workloads[0]))
        return SlimBuild(deployments, warnings, check, link_checks)

    def render(self, linked: SlimBuild) -> Product:
        footprints, files = tuple(map(self.footprint, linked.deployments)), {}
        for footprint in footprints:
            _enforce_budget(footprint, self.spec.max_bytes)
        if path := self.spec.link_map:
            maps = (make_link_map(d.library.linked, d.library_name) for d in linked.deployments)
            files[path] = b"".join(maps)
        for path, deployment in zip(self._debug_files, linked.deployments, strict=False):
            files[path] = deployment.workload.platform.linker_format.debug_file(
                deployment.library.linked
            )
        for deployment in linked.deployments:
            files |= deployment.files
        return Product(files, linked.warnings, footprints)

    def validate(self, linked: SlimBuild, product: Product) -> tuple[Product, Evidence]:
        assert linked.check
        (deployment,) = linked.deployments
        with ThreadPoolExecutor(1) as pool:
            checks = [pool.submit(check) for check in linked.link_checks]
            try:
                evidence = self.run_models(linked.check, deployment)
            finally:  # A fault in the link says more than the wrong output that it gives.
                for check in checks:
                    check.result()
        return product, evidence

    def run_models(self, check: SlimCheck, deployment: Deployment) -> Evidence:
        return check.run(deployment.installed)

    def complete(self, linked: SlimBuild, product: Product) -> Product:
        if not self.spec.self_test:
            return product
        with stage("Making the self-test"):
            baselines = [baseline for baseline in self._baselines(linked) if baseline.comparable]
            if not baselines:
                raise InputError(
                    "No model gave repeatable values here, so there is nothing for --self-test to "
                    "store. Give --inputs or --input-shape, or drop --self-test."
                )
            machine = linked.deployments[0].workload.platform.machine
            foreign = not linked.check and machine != host_machine()
            files = self.self_test(baselines, foreign=foreign) | product.files
        covered = {baseline.scenario.model for baseline in baselines}
        left_out = [
            f"the self-test leaves out {model}, which gave no repeatable value here"
            for model in self.models
            if model not in covered
        ]
        return replace(product, files=files, warnings=(*product.warnings, *left_out))

    def stale(self, linked: SlimBuild, product: Product) -> list[Path]:
        if not self.spec.self_test:
            return super().stale(linked, product)
        script, data = self.self_test_script, self.self_test_script.with_suffix(".npz")
        files = product.files | {script: self.self_test([], foreign=False)[script]}
        stale = super().stale(linked, replace(product, files=files))
        return stale if is_self_test_of(data, self.models) else [*stale, data]

    def _baselines(self, linked: SlimBuild) -> list[Baseline]:
        """A build that cannot be run here takes its reference from this machine's LiteRT."""
        if linked.check:
            return linked.check.stock.baselines()
        workload = linked.deployments[0].workload
        if not (package := workload.package if workload.package.runs_here else installed()):
            raise InputError(
                "--self-test needs reference outputs. Install ai-edge-litert, or use "
                "--target-python."
            )
        here = replace(workload, package=package)
        with here.stock(self.spec.validation, Target(), self.scratch) as stock:
            return stock.baselines()

    def footprint(self, deployment: Deployment) -> Footprint:
        workload, python = deployment.workload, deployment.python
        package, requirements = workload.package, deployment.library.requirements
        return Footprint(
            bytes=deployment.installed_bytes,
            stock_bytes=package.installed_bytes,
            xnnpack=workload.xnnpack,
            litert=package.version,
            wheel_sha256=package.wheel_sha256,
            platform=workload.platform.name,
            python=python,
            glibc=requirements.glibc,
            needs=(*requirements.needs, *(extra_imports(self.models) if python else ())),
            without_fallback=tuple(sorted(workload.without_fallback)),
        )

    def warnings(self, workload: Workload) -> Iterator[str]:
        used = {entry.name for entry in workload.selection.supplied}
        for op in self.spec.custom_ops:
            if op not in used:
                yield f"no model uses the custom op '{printable(op)}'"
        if flex := [e.name for e in workload.selection.supplied if e.opcode.kind == "flex"]:
            yield (
                f"the official Flex delegate may crash on a slim library, so {listed(flex)} must "
                "come from a kernel of your own"
            )
        if not workload.package.release.tested:
            yield f"LiteRT {workload.package.version} is untested, so all types were kept"
        if not self.is_android and (target := _android_target_for(self.spec.output)):
            yield (
                f"{printable(self.spec.output)} looks like a place for Android, which cannot load "
                f"this build for Linux. For Android, use --target {target}"
            )


def _android_target_for(output: Path) -> str | None:
    folders = Path(os.path.abspath(output)).parts[-3:]
    for name in folders[:-3:-1]:
        if name in android.BY_ABI:
            return android.BY_ABI[name].name
    is_androids = any(n.lower() == "jnilibs" or n in android.NARROW_ABIS[:2] for n in folders)
    return "android" if is_androids else None


def _enforce_budget(footprint: Footprint, max_bytes: int | None) -> None:
    if max_bytes is not None and footprint.bytes > max_bytes:
        raise ValidationError(
            f"The build takes {footprint.bytes:,} bytes, over the --max-bytes of {max_bytes:,}. "
            f"`resolver-gen size` shows where they go, and with --compare what each mode takes."
        )
