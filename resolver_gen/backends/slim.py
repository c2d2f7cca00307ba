"""What the formats that hold a slim library share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from resolver_gen.backends.base import Backend, Product
from resolver_gen.backends.fallback import Delegation, find_delegation
from resolver_gen.backends.plan import Plan
from resolver_gen.backends.self_test import is_self_test_data, is_self_test_of
from resolver_gen.errors import InputError, ValidationError
from resolver_gen.litert.link_map import LINK_MAP_HEADING, make_link_map
from resolver_gen.litert.linker import Core
from resolver_gen.litert.package import find_package, installed
from resolver_gen.litert.target import Target, host_machine
from resolver_gen.reports import Footprint
from resolver_gen.selection import Runtime, Selection
from resolver_gen.stages import stage
from resolver_gen.text import printable
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.slim import Client, SlimCheck
from resolver_gen.validate.stock import extra_imports
from resolver_gen.validate.verdict import Evidence

_NOTICE_OPENING = " library beside this file is derived from libpywrap_litert_common.so"


@dataclass(frozen=True)
class Deployment:
    """`files` are written here, and become `installed` on a device with `python` or later."""

    files: dict[Path, bytes]
    installed: dict[str, bytes]
    library_name: str
    python: str | None = None


class SlimBackend(Backend):
    """A subclass says what it needs of LiteRT, what it ships, and how validation calls that."""

    client: Client

    @property
    @abstractmethod
    def self_test_script(self) -> Path: ...

    @abstractmethod
    def core(self) -> Core: ...

    @abstractmethod
    def deploy(self) -> Deployment: ...

    @abstractmethod
    def self_test(self, baselines: Sequence[Baseline], *, foreign: bool) -> dict[Path, bytes]:
        """`foreign` baselines are from another kind of machine than the target."""

    def outputs(self) -> list[Path]:
        self_test = [self.self_test_script, self.self_test_script.with_suffix(".npz")]
        return [*filter(None, [self.spec.link_map]), *(self_test if self.spec.self_test else [])]

    def recognises(self, path: Path, text: str) -> bool:
        first_line = text.partition("\n")[0]
        headed = first_line.endswith(LINK_MAP_HEADING) or _NOTICE_OPENING in first_line
        return headed or is_self_test_data(path)

    def select(self) -> tuple[Runtime, Selection]:
        spec = self.spec
        if not spec.fallback and not spec.xnnpack:
            raise InputError("--no-fallback with --no-xnnpack leaves no kernel. Drop one of them.")
        target = spec.target
        if not target.python_command:  # The library is the same for every Python.
            target = replace(target, python_version=None)
        package = find_package(target, self.scratch)
        platform = target.destination(str(package.machine))
        self.plan = Plan(
            self.models, package, platform, spec.xnnpack, spec.keep_all_types, spec.custom_ops
        )
        self._delegation = Delegation(frozenset(), ())
        if not spec.fallback:
            timeout = spec.validation.timeout
            self._delegation = find_delegation(self.plan, target, self.scratch, timeout)
            self.plan = replace(self.plan, without_fallback=self._delegation.ops)
        return self.plan.runtime, self.plan.selection

    def link(self, *, to_run: bool = True) -> None:
        spec, core = self.spec, self.core()
        self._link_checks: list[Callable[[], None]] = []
        if not (spec.validate and to_run):
            self.library = self.plan.link(core)
            return
        # Stock runs while we link, and the link is checked while the result runs.
        stock = self.plan.stock(spec.validation, spec.target, self.scratch)
        self.workers.enter_context(stock)
        self.check = self.workers.enter_context(SlimCheck(stock, self.client))
        self.library = self.plan.link(core, run_check=self._link_checks.append)

    def render(self, selection: Selection) -> Product:
        self.deployment = self.deploy()
        footprint, files = self._footprint(), self.deployment.files
        _enforce_budget(footprint, self.spec.max_bytes)
        if path := self.spec.link_map:
            files = {path: make_link_map(self.library.linked, self.deployment.library_name)} | files
        return Product(files, tuple(self.warnings()), footprint)

    def validate(self) -> Evidence:
        with ThreadPoolExecutor(1) as pool:
            checks = [pool.submit(check) for check in self._link_checks]
            try:
                return self.run_models()
            finally:  # A fault in the link says more than the wrong output that it gives.
                for check in checks:
                    check.result()

    def run_models(self) -> Evidence:
        return self.check.run(self.deployment.installed)

    def complete(self, product: Product) -> Product:
        if not self.spec.self_test:
            return product
        with stage("Making the self-test"):
            baselines = [baseline for baseline in self._baselines() if baseline.telling]
            if not baselines:
                raise InputError(
                    "No model gave repeatable values here, so there is nothing for --self-test to "
                    "store. Give --inputs or --input-shape, or drop --self-test."
                )
            foreign = not self.spec.validate and self.plan.package.machine != host_machine()
            files = self.self_test(baselines, foreign=foreign) | product.files
        covered = {baseline.scenario.model for baseline in baselines}
        left_out = [
            f"the self-test leaves out {model}, which gave no repeatable value here"
            for model in self.models
            if model not in covered
        ]
        return replace(product, files=files, warnings=(*product.warnings, *left_out))

    def stale(self, product: Product) -> list[Path]:
        if not self.spec.self_test:
            return super().stale(product)
        script, data = self.self_test_script, self.self_test_script.with_suffix(".npz")
        files = product.files | {script: self.self_test([], foreign=False)[script]}
        stale = super().stale(replace(product, files=files))
        return stale if is_self_test_of(data, self.models) else [*stale, data]

    def _baselines(self) -> list[Baseline]:
        """A build that cannot be run here takes its reference from this machine's LiteRT."""
        if self.spec.validate:
            return self.check.stock.baselines()
        if not (package := self.plan.package if self.plan.package.runs_here else installed()):
            raise InputError(
                "--self-test needs reference outputs. Install ai-edge-litert, or use "
                "--target-python."
            )
        here = replace(self.plan, package=package)
        with here.stock(self.spec.validation, Target(), self.scratch) as stock:
            return stock.baselines()

    def _footprint(self) -> Footprint:
        package, python = self.plan.package, self.deployment.python
        return Footprint(
            bytes=sum(map(len, self.deployment.installed.values())),
            stock_bytes=package.installed_bytes,
            xnnpack=self.plan.xnnpack,
            litert=package.version,
            wheel_sha256=package.wheel_sha256,
            platform=self.plan.platform.name,
            python=python,
            glibc=self.library.requirements.glibc,
            needs=(
                *self.library.requirements.needs,
                *(extra_imports(self.models) if python else ()),
            ),
            without_fallback=tuple(sorted(self.plan.without_fallback)),
        )

    def warnings(self) -> Iterator[str]:
        yield from self._delegation.warnings
        used = {entry.name for entry in self.plan.selection.supplied}
        for op in self.spec.custom_ops:
            if op not in used:
                yield f"no model uses the custom op '{printable(op)}'"
        if not self.plan.package.release.tested:
            yield f"LiteRT {self.plan.package.version} is untested, so all types were kept"


def _enforce_budget(footprint: Footprint, max_bytes: int | None) -> None:
    if max_bytes is not None and footprint.bytes > max_bytes:
        raise ValidationError(
            f"The build takes {footprint.bytes:,} bytes, over the --max-bytes of {max_bytes:,}. "
            f"`resolver-gen size` shows where they go, and with --compare what each mode takes."
        )
