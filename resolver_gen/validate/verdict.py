"""The one place that says "passed". Drivers gather evidence, and never choose a status."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from resolver_gen.errors import ValidationError
from resolver_gen.model.records import Model
from resolver_gen.text import listed


@dataclass(frozen=True)
class ValidationReport:
    """A validation that fails raises an error, so it has no report.

    `status` is `skipped` if no value was compared, and `partial` if a model, an output or a kind
    of run was left out. `checked` and `not_checked` say in sentences what was done, and `outputs`
    counts the arrays that held values and agreed with a reference. `device_seconds` has, by model,
    the time of an inference on a device. If the library of some system was not run, `coverage` says
    in one sentence what ran and what did not. `not_checked` has that sentence too.
    """

    status: Literal["passed", "partial", "skipped"]
    outputs: int = 0
    checked: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    device_seconds: dict[str, float] = field(default_factory=dict, hash=False)
    coverage: str | None = None


@dataclass
class Evidence:
    """What running some models showed.

    `agreed` counts each model's outputs that held values and agreed with a reference. `gaps` says
    what of a model was not compared, and why. `limits` says what this kind of validation never
    covers, whatever the model. `unsearched` names what may be a model too, and was left out.
    """

    models: Sequence[Model]
    agreed: Counter[Model] = field(default_factory=Counter)
    gaps: list[tuple[Model, str]] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    unsearched: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    device_seconds: dict[str, float] = field(default_factory=dict)
    coverage: str | None = None

    def prefixed(self, start: str) -> "Evidence":
        """Return the same, with each line of what was checked opening with some words."""
        return replace(self, checked=[start + line for line in self.checked])

    def add(self, other: "Evidence") -> None:
        """Take in what the same models showed on another system."""
        self.agreed += other.agreed
        self.gaps += other.gaps
        self.checked += other.checked
        self.limits += other.limits
        self.warnings += other.warnings


def verdict(evidence: Evidence, *, strict: bool = False) -> ValidationReport:
    """Turn evidence into a status. With `strict`, any status but "passed" is an error."""
    explained = {model for model, _ in evidence.gaps}
    gaps = [*evidence.unsearched, *(text for _, text in evidence.gaps)] + [
        f"{model} gave no value to compare"
        for model in evidence.models
        if not evidence.agreed[model] and model not in explained
    ]
    outputs = evidence.agreed.total()
    left_out = [
        f"{model}: --signature leaves out {listed(model.other_signatures)}, which was not run"
        for model in evidence.models
        if model.other_signatures
    ]
    if strict and (gaps or not outputs):
        lines = "".join(f"\n  {text}" for text in dict.fromkeys(gaps))
        raise ValidationError(
            f"--strict needs validation to pass, but this was not checked:{lines}\n"
            "See to that, or drop --strict."
        )
    return ValidationReport(
        "skipped" if not outputs else "partial" if gaps else "passed",
        outputs,
        tuple(evidence.checked),
        tuple(dict.fromkeys([*gaps, *left_out, *evidence.limits])),
        tuple(dict.fromkeys(evidence.warnings)),
        evidence.device_seconds,
        evidence.coverage,
    )


def nothing_run(models: Sequence[Model], reason: str) -> Evidence:
    return Evidence(models, gaps=[(model, reason) for model in models])
