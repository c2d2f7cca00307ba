"""Compares outputs: bit for bit, or within the tolerance that the docs state."""

from collections.abc import Iterable

import numpy as np

from resolver_gen.errors import ValidationError
from resolver_gen.model.records import Model
from resolver_gen.text import counted
from resolver_gen.validate.rounding import magnifier_behind, quantized_source
from resolver_gen.validate.scenario import Array, Key, Outputs, Scenario

_ADVICE = "Check that both sides have the same model and inputs."


class Tolerance:
    """Floats may differ by a share of the output's largest value, and quantized ones by steps."""

    def __init__(self, share: float, steps: int) -> None:
        self._share, self._steps = share, steps

    def __str__(self) -> str:
        quantized = f"{self._steps} steps of 8-bit range" if self._steps else "exact"
        return f"floats within {self._share:.2%} of the largest value; quantized values {quantized}"

    def allowed(self, reference: Array, scenario: Scenario, key: Key) -> float:
        values, tensor = numbers(reference), scenario.tensor(key)
        if values.dtype.kind not in "fc":
            return self._steps * 256.0 ** (values.itemsize - 1) if tensor.scale else 0
        share = self._share * float(np.abs(values[np.isfinite(values)]).max(initial=0))
        source = quantized_source(scenario.model, tensor)
        step = source.scale * (256 if source.type == "int16" else 1) if source else 0
        return share + self._steps * step + 1e-7


ACROSS_RUNTIMES = Tolerance(share=0.01, steps=3)
"""For another runtime or another CPU, which round differently."""
STORED_OUTPUTS = Tolerance(share=0.0001, steps=0)


def numbers(array: Array) -> Array:
    """Undo the forms in which the worker stores bfloat16 values and strings."""
    if array.dtype.kind == "V":
        return np.asarray(array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    if array.dtype.kind == "S":
        return np.array([item[:-1] for item in array.flat], "S").reshape(array.shape)
    return array


def identical(left: Array, right: Array) -> bool:
    return (left.shape, left.dtype, left.tobytes()) == (right.shape, right.dtype, right.tobytes())


def distance(left: Array, right: Array) -> float:
    """Return the largest difference.

    It is infinite where none makes sense, as between NaN and 1.
    """
    if left.shape != right.shape or (left.dtype.kind == "S") != (right.dtype.kind == "S"):
        return float("inf")
    if left.dtype.kind == "S":
        return 0 if np.array_equal(left, right) else float("inf")
    with np.errstate(invalid="ignore"):
        same = (left == right) | ((left != left) & (right != right))
        gaps = np.abs(left[~same].astype(np.complex128) - right[~same])
    if left.dtype.kind in "iu":  # Huge integers may be equal as floats.
        gaps = np.maximum(gaps, 1)
    return float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0))


def difference(found: Array, wanted: Array) -> str:
    if found.shape != wanted.shape:
        return f"its shape is {list(found.shape)}, not {list(wanted.shape)}"
    return f"it differs by up to {distance(found, wanted):.6g}"


def beyond(
    scenario: Scenario, outputs: Outputs, wanted: Outputs, tolerance: Tolerance
) -> dict[Key, str]:
    """Return the outputs that are not within the tolerance, each with how it differs."""
    gaps = {}
    for key, stored in wanted.items():
        found = numbers(outputs[key])
        reference = stored[0] if stored.shape == (1, *found.shape) else stored
        if distance(found, reference) > tolerance.allowed(reference, scenario, key):
            gaps[key] = f"{difference(found, reference)} (allowed: {tolerance})"
    return gaps


def _mismatch(
    scenario: Scenario, key: Key, what: str, gap: str, advice: str = _ADVICE
) -> ValidationError:
    return ValidationError(f"{scenario.place(key)} is not {what}: {gap}. {advice}")


def require_close(
    scenario: Scenario, outputs: Outputs, wanted: Outputs, what: str, advice: str = _ADVICE
) -> dict[Key, str]:
    """Compare outputs with another runtime's.

    Return a warning for each difference that rounding may explain.
    """
    warnings = {}
    for key, gap in beyond(scenario, outputs, wanted, ACROSS_RUNTIMES).items():
        if not (op := magnifier_behind(scenario.model, scenario.tensor(key))):
            raise _mismatch(scenario, key, what, gap, advice)
        warnings[key] = (
            f"{scenario.model}: output '{scenario.output_name(key)}' is not {what}: {gap}. It "
            f"follows {op}, which can magnify rounding"
        )
    return warnings


def unconfirmed(scenario: Scenario, keys: Iterable[Key], why: str) -> list[tuple[Model, str]]:
    """Return the gaps to record for some outputs, so that the status is not "passed"."""
    names = sorted({*map(scenario.output_name, keys)})
    return [
        (scenario.model, f"{scenario.model}: output '{n}' is not confirmed: {why}") for n in names
    ]


def expected_of(scenario: Scenario) -> Outputs:
    return {k: numbers(v) if v.dtype.kind == "V" else v for k, v in scenario.expected.items()}


def require_expected(scenario: Scenario, outputs: Outputs) -> set[Key]:
    """Compare outputs with the user's stored ones. Return those that had a value to compare."""
    wanted = expected_of(scenario)
    for key, gap in beyond(scenario, outputs, wanted, STORED_OUTPUTS).items():
        raise _mismatch(scenario, key, "what --expected holds", gap)
    return {key for key, value in wanted.items() if value.size}


def as_expected(count: int) -> str:
    return f"{counted(count, 'output')} as expected ({STORED_OUTPUTS})"
