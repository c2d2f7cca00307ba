"""The stages that all formats with slim libraries share.

A build links a library for each platform, deploys them as files, and validates each.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from resolver_gen.backends import named
from resolver_gen.backends.base import Backend, Product, Selected
from resolver_gen.backends.fallback import find_delegation
from resolver_gen.backends.runs import Runs
from resolver_gen.backends.self_test import is_self_test_data, is_self_test_of
from resolver_gen.backends.workload import LinkedLibrary, Workload
from resolver_gen.errors import InputError, ValidationError
from resolver_gen.link import format_of
from resolver_gen.litert.link_map import LINK_MAP_HEADING, make_link_map
from resolver_gen.litert.linker import SlimLibrary
from resolver_gen.litert.package import DISTRIBUTION, find_packages, installed
from resolver_gen.litert.target import Target
from resolver_gen.platforms import platforms
from resolver_gen.platforms.platform import Platform
from resolver_gen.platforms.source import SourceWheel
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
_NOTICE_OPENING = " library beside this file is derived from libpywrap_litert_common"
_MOST_DEBUG_BYTES_READ = 8_000_000


@dataclass(frozen=True)
class SlimSelected(Selected):
    """What a slim build will link.

    The same models and ops for each platform. `selection` has only the versions in use.
    """

    workloads: tuple[Workload, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Deployment:
    """One platform's part of a build. `files` are written here, and a device has those `installed`.

    `python` is the oldest Python that they need, if any. An SDK has an `archive` too.
    """

    workload: Workload
    library: SlimLibrary
    library_name: str
    files: dict[Path, bytes]
    installed: dict[str, bytes]
    python: str | None = None
    archive: SlimLibrary | None = None

    @property
    def installed_bytes(self) -> int:
        return sum(map(len, self.installed.values()))


@dataclass(frozen=True)
class SlimBuild:
    """What a slim build has linked. `runs` is None in a build that is not validated."""

    deployments: tuple[Deployment, ...]
    warnings: tuple[str, ...]
    runs: Runs | None = None


class SlimBackend(Backend[SlimSelected, SlimBuild]):
    """A subclass says what its libraries export, what it ships, and how validation calls that."""

    @property
    @abstractmethod
    def client(self) -> Client: ...

    @property
    def self_test_script(self) -> Path:
        """A format that takes --self-test overrides this, and `self_test`."""
        raise NotImplementedError

    @abstractmethod
    def api(self, platform: Platform) -> Api: ...

    @abstractmethod
    def deploy(self, libraries: Sequence[LinkedLibrary]) -> list[Deployment]:
        """Return the files of each library. Several libraries may share a file."""

    @abstractmethod
    def run_models(self, check: SlimCheck, deployment: Deployment) -> Evidence: ...

    def self_test(self, baselines: Sequence[Baseline], *, foreign: bool) -> dict[Path, bytes]:
        """Return the self-test's files.

        `foreign` baselines are from another kind of machine than the target.
        """
        raise NotImplementedError

    def run_substitute(self, check: SlimCheck, workload: Workload) -> Evidence:
        """Link the same kernels for this machine, and run them. That library is not published."""
        library = workload.link(self.api(workload.platform))
        (deployment,) = self.deploy([LinkedLibrary(workload, library.verify())])
        return self.run_models(check, deployment)

    def package(self, deployments: Sequence[Deployment]) -> Product:
        """Gather the files of all platforms. One that several share comes after each one's own."""
        files: dict[Path, bytes] = {}
        for deployment in deployments:
            for path, content in deployment.files.items():
                files.pop(path, None)
                files[path] = content
        return Product(files)

    @property
    def target(self) -> Target:
        return self.spec.target

    def library_outputs(self) -> list[Path]:
        return []

    def outputs(self) -> list[Path]:
        self._refuse_other_formats()
        others = [*filter(None, [self.spec.link_map])]
        for path, platform in zip(self._debug_files, self.target.platforms, strict=False):
            others += platform.debug_files(path, b"")
        if self.spec.self_test:
            others += [self.self_test_script, self.self_test_script.with_suffix(".npz")]
        return [*self.library_outputs(), *others]

    def _refuse_other_formats(self) -> None:
        for each in self.target.platforms:
            if not each.has_other_formats and self.spec.format != each.default_format:
                example = named(each.default_format).output_for(each)
                raise InputError(
                    f"{printable(self.spec.output)}: a build for {each.system} is not of the "
                    f"format {self.spec.format}. Build it by itself, with -o {example} or a folder."
                )

    @property
    def _debug_files(self) -> list[Path]:
        """The path of each platform's debug file.

        With several platforms, `--symbols` names a folder.
        """
        given, wanted = self.spec.symbols, self.target.platforms
        if not given:
            return []
        return [given / each.debug_file_in_folder for each in wanted] if wanted[1:] else [given]

    def recognises(self, path: Path, text: str) -> bool:
        first_line = text.partition("\n")[0]
        headed = first_line.endswith(LINK_MAP_HEADING) or _NOTICE_OPENING in first_line
        return headed or is_self_test_data(path) or _is_debug_file(path)

    def select(self) -> SlimSelected:
        spec = self.spec
        self._refuse_other_formats()
        if not spec.fallback and not spec.xnnpack:
            raise InputError("--no-fallback with --no-xnnpack leaves no kernel. Drop one of them.")
        for platform in self.target.platforms:
            if spec.self_test and not platform.runs_python:
                raise InputError(
                    f"--self-test needs Python, which {platform.system} lacks. Use "
                    f"{platform.flag_to_run}."
                )
            if spec.symbols and not platform.has_debug_files:
                raise InputError(
                    f"--symbols has no debug file to write for {platform.system}. Use --link-map, "
                    "which names the function at each offset."
                )
        workloads, warnings = self._workloads(), tuple[str, ...]()
        if not spec.fallback:
            delegation = find_delegation(workloads, self.scratch, spec.validation.timeout)
            dropped = delegation.ops - {op.name for op in spec.spare_ops}
            workloads = [replace(each, without_fallback=dropped) for each in workloads]
            warnings = delegation.warnings
        runtime = workloads[0].runtime  # Every platform gets the same release.
        in_use = select(self.models, runtime, spec.spare_ops, all_versions=spec.all_versions)
        return SlimSelected(runtime, in_use, (*workloads,), warnings)

    def _workloads(self) -> list[Workload]:
        spec, targets = self.spec, self.target.each()
        return [
            Workload(
                self.models,
                package,
                target.platforms[0]
                if target.platforms[0].source == package.source
                else package.platform,
                spec.xnnpack,
                spec.keep_all_types,
                spec.custom_ops,
                spare_ops=spec.spare_ops,
                signatures=spec.signatures,
                python_command=target.command(),
            )
            for target, package in zip(targets, find_packages(targets, self.scratch), strict=True)
        ]

    def link(self, selected: SlimSelected, *, to_run: bool = True) -> SlimBuild:
        spec, workloads, runs = self.spec, selected.workloads, None
        if spec.validate and to_run:
            runs = self.workers.enter_context(
                Runs(workloads, self.client, spec.validation, self.scratch, substitute=True)
            )
        libraries = [LinkedLibrary(each, each.link(self.api(each.platform))) for each in workloads]
        warnings = dict.fromkeys(text for each in workloads for text in self.warnings(each))
        return SlimBuild((*self.deploy(libraries),), (*selected.warnings, *warnings), runs)

    def render(self, linked: SlimBuild) -> Product:
        deployments = linked.deployments
        footprints, files = tuple(map(self.footprint, deployments)), {}
        for footprint in footprints:
            _enforce_budget(footprint, self.spec.max_bytes, is_only_one=not footprints[1:])
        if path := self.spec.link_map:
            files[path] = b"".join(
                make_link_map(d.library.linked, d.library_name) for d in deployments
            )
        for path, each in zip(self._debug_files, deployments, strict=False):
            platform = each.workload.platform
            files |= platform.debug_files(
                path, platform.linker_format.debug_file(each.library.linked)
            )
        packaged = self.package(deployments)
        return Product(
            files | packaged.files,
            (*linked.warnings, *packaged.warnings),
            footprints,
            libraries=tuple(each for d in deployments for each in (d.library, d.archive) if each),
        )

    def validate(self, linked: SlimBuild, product: Product) -> tuple[Product, Evidence]:
        assert linked.runs
        deployments = {each.workload.platform.name: each for each in linked.deployments}
        evidence = linked.runs.evidence(
            lambda check, workload: self.run_models(check, deployments[workload.platform.name]),
            self.run_substitute,
            {name: each.library.loadable for name, each in deployments.items()},
        )
        return product, evidence

    def complete(self, linked: SlimBuild, product: Product) -> Product:
        if not self.spec.self_test:
            return product
        with stage("Making the self-test"):
            source, baselines = self._baselines(linked)
            baselines = [baseline for baseline in baselines if baseline.comparable]
            if not baselines:
                raise InputError(
                    "No model gave repeatable values here, so there is nothing for --self-test to "
                    "store. Give --inputs or --input-shape, or drop --self-test."
                )
            foreign = any(each.workload.platform.source != source for each in linked.deployments)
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

    def _baselines(self, linked: SlimBuild) -> tuple[SourceWheel | None, list[Baseline]]:
        """Return stock's outputs, and the kind of wheel that gave them."""
        if stock := linked.runs and linked.runs.stock:
            return stock.setup.package.source, stock.baselines()
        workloads = [each.workload for each in linked.deployments]
        packages = (each.package for each in workloads if each.package.runs_here)
        if not (package := next(packages, None) or installed()):
            raise InputError(
                "--self-test needs reference outputs. Install ai-edge-litert, or use "
                "--target-python."
            )
        here = replace(workloads[0], package=package)
        with here.stock(self.spec.validation, self.scratch) as stock:
            return stock.setup.package.source, stock.baselines()

    def footprint(self, deployment: Deployment) -> Footprint:
        workload, python = deployment.workload, deployment.python
        package, requirements = workload.package, deployment.library.requirements
        kind, stock = workload.platform.stock_wheel, package
        if kind != package.source and (local := installed()) and local.source == kind:
            stock = local
        return Footprint(
            bytes=deployment.installed_bytes,
            stock_bytes=stock.installed_bytes,
            stock=None if stock.source == kind else f"{DISTRIBUTION} for {stock.platform.name}",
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
        system, output = workload.platform.system, self.spec.output
        for other in (each for each in platforms().values() if each.system != system):
            if target := other.target_suggested_by(output):
                yield (
                    f"{printable(output)} looks like a place for {other.system}, which cannot load "
                    f"this build for {system}. For {other.system}, use --target {target}"
                )


def _is_debug_file(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_MOST_DEBUG_BYTES_READ)
    if start.startswith(b"<?xml"):  # A bundle's list of properties.
        return b"<string>Generated by resolver-gen.</string>" in start
    return bool(format_of(start)) and b"shim_trap\0" in start


def _enforce_budget(footprint: Footprint, max_bytes: int | None, *, is_only_one: bool) -> None:
    if max_bytes is not None and footprint.bytes > max_bytes:
        where = "" if is_only_one else f" on {footprint.platform}"
        raise ValidationError(
            f"The build takes {footprint.bytes:,} bytes{where}, over the --max-bytes of "
            f"{max_bytes:,}. `resolver-gen size` shows where they go, and with --compare what each "
            "mode takes."
        )
