"""Compares a slim build with stock where stock is another compiler's build, as on Windows.

That rounds in its own way, so two comparisons take the place of one. An uncut library of the same
machine code must give the same bits, which proves the cuts. Stock must agree within the tolerance,
which tests the port.
"""

from collections.abc import Callable, Mapping, Sequence

from resolver_gen.text import counted
from resolver_gen.validate import compare
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.scenario import Key, Outputs
from resolver_gen.validate.slim import Client, SlimCheck, install, start_worker
from resolver_gen.validate.stock import Stock
from resolver_gen.validate.verdict import Evidence

_UNCUT = "an uncut library of the same code"
_ADVICE = (
    "An uncut library agrees with this build, so the port or stock is at fault. Report this as a "
    "bug."
)
_MORE_PERTURBATIONS = (0x01, 0x7F, 0xFE)


class PortedCheck(SlimCheck):
    """`uncut_files` gives the files that a worker needs to call the uncut library."""

    def __init__(
        self,
        stock: Stock,
        client: Client,
        uncut_client: Client,
        uncut_files: Callable[[], Mapping[str, bytes]],
    ) -> None:
        super().__init__(stock, client)
        self._uncut, self._uncut_files = start_worker(stock, uncut_client), uncut_files
        self._uncut_baselines: list[Baseline] = []

    def __exit__(self, *_: object) -> None:
        with self._uncut:
            super().__exit__()

    def run(self, files: Mapping[str, bytes]) -> Evidence:
        install(self._uncut_files(), self._uncut)
        return super().run(files)

    def _replay(self, baseline: Baseline) -> Outputs:
        outcome = self._run(baseline.scenario, self._uncut)
        self._uncut_baselines.append(
            own := Baseline(baseline.scenario, outcome, {*baseline.unstable})
        )
        outputs = self._require_identical(own, self._uncut, _UNCUT)
        # Stock may read uninitialised memory too, and merely have found the same there twice.
        for perturb in _MORE_PERTURBATIONS:
            if {*own.stable} < {*baseline.stable}:
                baseline.repeat(self.stock.reference.worker, perturb)
        return outputs

    def _count(self, runs: Sequence[tuple[Baseline, Outputs]], evidence: Evidence) -> None:
        evidence.checked += self._identical_to(_UNCUT, self._uncut_baselines)
        name = self.stock.reference.name
        for (baseline, outputs), own in zip(runs, self._uncut_baselines, strict=True):
            scenario, excused = baseline.scenario, self._excused(baseline, outputs)
            varying = {*baseline.stable} - {*own.stable}
            evidence.warnings += excused.values()
            evidence.gaps += compare.unconfirmed(scenario, excused, f"that of {name} differs")
            evidence.gaps += compare.unconfirmed(scenario, varying, "it varies from run to run")
            evidence.agreed[scenario.model] += len({*baseline.comparable} - {*excused} - varying)
        if count := evidence.agreed.total():
            evidence.checked.append(
                f"{counted(count, 'output')} close to {name}, which is another compiler's build "
                f"({compare.ACROSS_RUNTIMES})"
            )

    def _excused(self, baseline: Baseline, outputs: Outputs) -> dict[Key, str]:
        wanted = {key: compare.numbers(baseline.outcome.outputs[key]) for key in baseline.stable}
        what = f"what {self.stock.reference.name} gives"
        return compare.require_close(baseline.scenario, outputs, wanted, what, _ADVICE)
