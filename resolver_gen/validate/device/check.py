"""Replays stock's calls on a device, with the library that ships, and compares."""

import re
import secrets
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from resolver_gen.errors import InputError, ValidationError
from resolver_gen.model.records import Model
from resolver_gen.platforms.android import BY_ABI, LIBRARY_NAME, NARROW_ABIS, Android
from resolver_gen.text import counted, listed, printable
from resolver_gen.validate import compare
from resolver_gen.validate.device.adb import Device, HungError
from resolver_gen.validate.device.calls import decode_results, encode_calls
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.scenario import Outputs
from resolver_gen.validate.stock import Stock
from resolver_gen.validate.verdict import Evidence

_TIMING_MILLISECONDS = 300
_SECONDS_PER_CALL = 120


def platform_of(device: Device, libraries: Mapping[Android, bytes]) -> Android:
    """Raise unless it can run one of the libraries."""
    platform, abi = BY_ABI.get(device.abi), printable(device.abi) or "unknown"
    if platform is None or platform not in libraries:
        advice = f"Build with --target {platform.name}" if platform else "Use a 64-bit device"
        narrow = ", which is 32-bit" * (device.abi in NARROW_ABIS)
        raise InputError(
            f"--device {device}: its ABI is {abi}{narrow}, and this build is for "
            f"{listed(each.abi for each in libraries)}. {advice}."
        )
    if device.api_level < platform.api_level:
        raise InputError(
            f"--device {device}: it has API {device.api_level}, and the library needs "
            f"{platform.api_level}. Use a newer device."
        )
    return platform


class DeviceCheck:
    def __init__(self, device: Device, stock: Stock, scratch: Path) -> None:
        self._device, self._stock, self._local = device, stock, scratch / "device"
        self._remote = f"/data/local/tmp/resolver-gen-{secrets.token_hex(8)}"

    def run(self, platform: Android, library: bytes, evidence: Evidence) -> None:
        """Add to the evidence, or raise at a difference. Nothing is left on the device."""
        self._local.mkdir()
        (self._local / "runner").write_bytes(platform.stored_runner.read_bytes())
        (self._local / LIBRARY_NAME).write_bytes(library)
        agreed = Counter[Model]()
        try:
            self._device.push(self._local, self._remote)
            for record in self._stock.records():
                self._put("model", bytes(record.model.data))
                for baseline in record.baselines:
                    agreed[record.model] += self._compare(baseline, evidence)
        finally:
            with suppress(InputError):  # It may be gone, and the first error says more.
                self._device.shell(f"rm -rf {self._remote}")
        evidence.agreed = agreed
        if agreed.total():
            evidence.checked.append(
                f"{counted(agreed.total(), 'output')} on {self._device}, API "
                f"{self._device.api_level}, close to {self._stock.reference.name} "
                f"({compare.ACROSS_RUNTIMES})"
            )
        evidence.checked += [
            f"{printable(label)} takes {seconds * 1e3:,.3f} ms there, on one thread"
            for label, seconds in evidence.device_seconds.items()
        ]

    def _put(self, name: str, content: bytes) -> None:
        (self._local / name).write_bytes(content)
        self._device.push(self._local / name, f"{self._remote}/{name}")

    def _compare(self, baseline: Baseline, evidence: Evidence) -> int:
        scenario, what = baseline.scenario, f"on {self._device} what stock LiteRT gives"
        outputs = self._replay(baseline, evidence.device_seconds)
        wanted = {
            key: compare.numbers(baseline.outcome.outputs[key]) for key in baseline.comparable
        }
        excused = compare.require_close(scenario, outputs, wanted, what)
        expected = {k: v for k, v in compare.expected_of(scenario).items() if k in outputs}
        excused |= compare.require_close(scenario, outputs, expected, "what --expected holds")
        evidence.warnings += excused.values()
        evidence.gaps += compare.unconfirmed(scenario, excused, "it differs there")
        return len(wanted.keys() - excused.keys())

    def _replay(self, baseline: Baseline, times: dict[str, float]) -> Outputs:
        scenario = baseline.scenario
        label, start = scenario.model.label, f"{scenario.model}: on {self._device}, the library"
        timing = _TIMING_MILLISECONDS if label not in times and scenario.threads == 1 else ""
        self._put("calls", encode_calls(scenario))
        # Before Android 7, adb does not pass the exit code on.
        line = (
            f"cd {self._remote} && chmod 755 runner && LD_LIBRARY_PATH={self._remote} "
            f"./runner model {scenario.threads} calls results {timing}; echo status $?"
        )
        seconds = (self._stock.options.timeout or _SECONDS_PER_CALL) * (len(scenario.calls) + 2)
        try:
            said = self._device.shell(line, seconds)
        except HungError:
            raise ValidationError(
                f"{start} did not finish {scenario.label} in {seconds:.0f} seconds. If the model "
                "is that slow, raise --timeout."
            ) from None
        try:
            if not re.search(r"^status 0$", said, re.MULTILINE):
                raise ValueError(printable(" ".join(said.split())[-500:]))
            self._device.pull(f"{self._remote}/results", self._local / "results")
            outputs = decode_results(
                (self._local / "results").read_bytes(), baseline.outcome.outputs
            )
        except ValueError as error:
            raise ValidationError(
                f"{start} failed on {scenario.label}: {error}. `adb logcat -s tflite` may say "
                "more. If the library was made for this model, report this as a bug."
            ) from None
        if took := re.search(r"^nanoseconds (\d+)$", said, re.MULTILINE):
            times[label] = int(took[1]) / 1e9
        return outputs
