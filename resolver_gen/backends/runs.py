"""Decides where each library of a build is validated, and says what did not run.

A library runs on this machine, in the Python of `--target-python`, or on a `--device`. If none of a
build's libraries can run in a Python, the same kernels are linked for this machine and run in their
place. A library that did not run itself keeps the status from being "passed".
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from resolver_gen.backends.checks import start_check
from resolver_gen.backends.workload import Workload
from resolver_gen.errors import InputError
from resolver_gen.litert.package import StockPackage, find_package, installed, package_here
from resolver_gen.litert.target import Target
from resolver_gen.platforms import host_platform
from resolver_gen.platforms.platform import Platform
from resolver_gen.text import listed
from resolver_gen.validate.device.check import DeviceCheck
from resolver_gen.validate.options import Validation
from resolver_gen.validate.slim import Client, SlimCheck, limits_of_stock
from resolver_gen.validate.stock import Stock
from resolver_gen.validate.verdict import Evidence

RunModels = Callable[[SlimCheck, Workload], Evidence]


class Runs(ExitStack):
    """Stock starts to run the models at once, so that it overlaps with linking.

    Without `substitute`, nothing runs in the place of a library that cannot.
    """

    def __init__(
        self,
        workloads: Sequence[Workload],
        client: Client,
        options: Validation,
        scratch: Path,
        *,
        substitute: bool,
    ) -> None:
        super().__init__()
        self._workloads, self._client = workloads, client
        self._options, self._scratch = options, scratch
        self._checks: list[tuple[Workload, SlimCheck]] = []
        self._substitute: tuple[Workload, SlimCheck] | None = None
        self.stock: Stock | None = None
        """The first reference that was started, if there is any."""
        first = workloads[0]
        self._device = first.platform.find_device(options.device) if options.device else None
        names = [each.platform.name for each in workloads]
        self._on_device = self._device and self._device.platform_among(names)
        with ExitStack() as cleanup:
            cleanup.push(self)
            self._start(substitute=substitute)
            cleanup.pop_all()

    def _start(self, *, substitute: bool) -> None:
        for workload in (each for each in self._workloads if each.can_run):
            self._checks.append((workload, self._start_check(workload)))
        if self._checks or not (substitute or self._device):
            return
        first, host = self._workloads[0], host_platform()
        if not (package := self._stock_here()):
            if self._device:
                raise InputError(
                    "--device needs stock LiteRT for reference. Install ai-edge-litert."
                )
        elif substitute and host and (source := self._source_for(host, package)):
            twin = replace(first, package=source, platform=host)
            self._substitute = twin, self._start_check(twin)
        else:
            self._start_stock(replace(first, package=package))

    def _stock_here(self) -> StockPackage | None:
        # Offline, the installed release can still show that the models run.
        with suppress(InputError):
            return package_here(self._workloads[0].package.version, self._scratch) or installed()
        return installed()

    def _source_for(self, host: Platform, stock: StockPackage) -> StockPackage | None:
        """Return the package from which the same kernels can be linked for this machine."""
        if stock.version != self._workloads[0].package.version:
            return None
        if stock.source == host.source:
            return stock
        with suppress(InputError):
            target = Target(host.name, litert_version=stock.version)
            return find_package(target, self._scratch / "substitute")
        return None

    def _start_stock(self, workload: Workload) -> Stock:
        stock = self.enter_context(workload.stock(self._options, self._scratch))
        self.stock = self.stock or stock
        return stock

    def _start_check(self, workload: Workload) -> SlimCheck:
        return self.enter_context(start_check(workload, self._start_stock(workload), self._client))

    def evidence(
        self,
        run_library: RunModels,
        run_substitute: RunModels | None,
        libraries: Mapping[str, bytes],
    ) -> Evidence:
        """Run the models. `libraries` has each platform's shared library, for a device."""
        evidence, ran = Evidence(self._workloads[0].models), list[str]()
        for workload, check in self._checks:
            start = f"{workload.platform.name}: " if self._workloads[1:] else ""
            evidence.add(run_library(check, workload).prefixed(start))
            ran.append(workload.platform.name)
        if self._substitute and run_substitute:
            twin, check = self._substitute
            start = f"the same kernels, linked for {twin.platform.name}: "
            evidence.add(run_substitute(check, twin).prefixed(start))
        elif self.stock and not ran:
            evidence.add(_run_stock(self.stock))
        if self._device and self._on_device and self.stock:
            DeviceCheck(self._device, self.stock).run(libraries[self._on_device], evidence)
            ran.append(self._on_device)
        platforms = [each.platform for each in self._workloads]
        if ruled := [each for each in platforms if each.has_loader_rules]:
            folders = listed(each.folder_name for each in ruled)
            evidence.checked.insert(0, f"the rules of {ruled[0].system}'s loader, for {folders}")
        evidence.limits += [text for each in platforms for text in each.never_checked]
        if others := [each for each in platforms if each.name not in ran]:
            evidence.coverage = self._coverage(ran, others)
            evidence.gaps[:0] = [(model, evidence.coverage) for model in evidence.models]
        return evidence

    def _coverage(self, ran: Sequence[str], others: Sequence[Platform]) -> str:
        names = " and ".join(each.name for each in others)
        unrun = f"the {'libraries' if others[1:] else 'library'} for {names}"
        self_test = ", or build with --self-test and run that there" * others[0].runs_python
        advice = f"(give {others[0].flag_to_run} for that{self_test})"
        if ran:
            return f"the library for {' and '.join(ran)} ran, but not {unrun} {advice}"
        if self._substitute:
            return f"the same kernels ran on this machine, but not {unrun} {advice}"
        return f"this machine cannot run {unrun} {advice}"


def _run_stock(stock: Stock) -> Evidence:
    evidence = limits_of_stock(stock)
    for model, ops in stock.blocked.items():
        gap = f"{model} was not run, since only your application has {listed(ops)}"
        evidence.gaps.append((model, gap))
    if stock.options.tensorflow:
        evidence.limits.append("TensorFlow is a reference only where a slim library runs")
    if any(record.baselines for record in stock.records()):
        evidence.checked.append(f"{stock.reference.name} runs the models here")
    return evidence
