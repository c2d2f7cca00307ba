"""Replays stock's calls on a device, with the library that ships, and compares."""

from collections import Counter

from resolver_gen.errors import ValidationError
from resolver_gen.model.records import Model
from resolver_gen.platforms.device import Device, HungError, Runner
from resolver_gen.text import counted, printable
from resolver_gen.validate import compare
from resolver_gen.validate.device.calls import decode_results, encode_calls
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.scenario import Outputs
from resolver_gen.validate.stock import Stock
from resolver_gen.validate.verdict import Evidence

_TIMING_MILLISECONDS = 300
_SECONDS_PER_CALL = 120


class DeviceCheck:
    def __init__(self, device: Device, stock: Stock) -> None:
        self._device, self._stock = device, stock

    def run(self, library: bytes, evidence: Evidence) -> None:
        """Add to the evidence, or raise at a difference. Nothing is left on the device."""
        agreed = Counter[Model]()
        with self._device.install(library, self._stock.setup.scratch) as runner:
            for record in self._stock.records():
                runner.load(bytes(record.model.data))
                for baseline in record.baselines:
                    agreed[record.model] += self._compare(runner, baseline, evidence)
        evidence.agreed = agreed
        if agreed.total():
            evidence.checked.append(
                f"{counted(agreed.total(), 'output')} on {self._device}, "
                f"{self._device.system_version}, close to {self._stock.reference.name} "
                f"({compare.ACROSS_RUNTIMES})"
            )
        evidence.checked += [
            f"{printable(label)} takes {seconds * 1e3:,.3f} ms there, on one thread"
            for label, seconds in evidence.device_seconds.items()
        ]

    def _compare(self, runner: Runner, baseline: Baseline, evidence: Evidence) -> int:
        scenario, what = baseline.scenario, f"on {self._device} what stock LiteRT gives"
        outputs = self._replay(runner, baseline, evidence.device_seconds)
        wanted = {
            key: compare.numbers(baseline.outcome.outputs[key]) for key in baseline.comparable
        }
        excused = compare.require_close(scenario, outputs, wanted, what)
        expected = {k: v for k, v in compare.expected_of(scenario).items() if k in outputs}
        excused |= compare.require_close(scenario, outputs, expected, "what --expected holds")
        evidence.warnings += excused.values()
        evidence.gaps += compare.unconfirmed(scenario, excused, "it differs there")
        return len(wanted.keys() - excused.keys())

    def _replay(self, runner: Runner, baseline: Baseline, times: dict[str, float]) -> Outputs:
        scenario = baseline.scenario
        label, start = scenario.model.label, f"{scenario.model}: on {self._device}, the library"
        timing = _TIMING_MILLISECONDS if label not in times and scenario.threads == 1 else 0
        seconds = (self._stock.options.timeout or _SECONDS_PER_CALL) * (len(scenario.calls) + 2)
        calls = encode_calls(scenario)
        try:
            results, took = runner.run(calls, scenario.threads, timing, seconds)
            outputs = decode_results(results, baseline.outcome.outputs)
        except HungError:
            raise ValidationError(
                f"{start} did not finish {scenario.label} in {seconds:.0f} seconds. If the model "
                "is that slow, raise --timeout."
            ) from None
        except ValueError as error:
            raise ValidationError(
                f"{start} failed on {scenario.label}: {error}. `{self._device.log_command}` may "
                "say more. If the library was made for this model, report this as a bug."
            ) from None
        if took is not None:
            times[label] = took
        return outputs
