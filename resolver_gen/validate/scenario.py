"""What a worker is asked to run, and what comes back."""

import re
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from resolver_gen.model.records import Model, Tensor
from resolver_gen.text import printable

_OUT_OF_ARENA = re.compile(
    r"Failed to (resize buffer|allocate (tail |temp\S* )?memory)|Too many buffers"
)

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Key = tuple[int, int]
"""An output, by the number of its call and its position among that call's outputs."""
Outputs = dict[Key, Array]


@dataclass(frozen=True, eq=False)
class EntryPoint:
    """An entry point of a model: a signature, or the main subgraph if `signature` is None."""

    signature: str | None
    subgraph: int
    inputs: list[tuple[str, Tensor]]
    outputs: list[tuple[str, Tensor]]

    @property
    def is_dynamic(self) -> bool:
        return any(tensor.dynamic for _, tensor in self.inputs)

    def suffix(self, model: Model) -> str:
        """Return the words that name the entry point in a message, if the model has several
        signatures.
        """
        several = self.signature and len(model.signatures) > 1
        return f" in the signature '{printable(self.signature)}'" if several else ""

    def aliases(self, name: str, tensor: Tensor) -> tuple[str, ...]:
        """Return what a user may call one of its inputs or outputs, the most particular
        name first.
        """
        return f"{self.signature}/{name}", name, tensor.name


@dataclass(frozen=True)
class Call:
    entry: EntryPoint
    values: list[Array]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: v.shape for (name, _), v in zip(self.entry.inputs, self.values, strict=True)}


@dataclass(frozen=True, eq=False)
class Scenario:
    """Calls that are made in turn on one interpreter, so that its state counts.

    `label` says what its inputs are. `entry_labels` says that more exactly, for some entry points.
    """

    model: Model
    label: str
    calls: list[Call]
    threads: int = 1
    expected: Outputs = field(default_factory=dict)
    entry_labels: dict[EntryPoint, str] = field(default_factory=dict)

    def label_of(self, call: int) -> str:
        return self.entry_labels.get(self.calls[call].entry, self.label)

    def stopping_point(self, outcome: "Outcome") -> str:
        """Return the inputs on which a run failed, and their signature if the model has several."""
        if not outcome.loaded or outcome.calls_made >= len(self.calls):
            return self.label
        return self.label_of(outcome.calls_made) + self.calls[outcome.calls_made].entry.suffix(
            self.model
        )

    def tensor(self, key: Key) -> Tensor:
        return self.calls[key[0]].entry.outputs[key[1]][1]

    def output_name(self, key: Key) -> str:
        entry = self.calls[key[0]].entry
        prefix = f"{entry.signature}/" if entry.signature and len(self.model.signatures) > 1 else ""
        return printable(prefix + entry.outputs[key[1]][0])

    def place(self, key: Key) -> str:
        call = f"call {key[0] + 1} on {self.label_of(key[0])}"
        return f"{self.model}: output '{self.output_name(key)}', {call}"


@dataclass(frozen=True)
class Outcome:
    """The result of running a scenario.

    `failure` says what went wrong, and is None if nothing did.

    A run is `prepared` once its tensors are allocated. Only from then on do input values matter.
    `calls_made` counts the calls that ended. `errors` has those that a run kept going after.
    """

    failure: str | None
    loaded: bool
    prepared: bool = False
    hung: bool = False
    crashed: bool = False
    calls_made: int = 0
    errors: dict[int, str] = field(default_factory=dict)
    outputs: Outputs = field(default_factory=dict)
    delegated: list[list[int]] = field(default_factory=list)
    builtin_codes: list[int] = field(default_factory=list)
    seconds: float | None = None
    log: str = ""
    arena: int = 0

    @property
    def cause(self) -> str:
        """Return why a run failed. TFLite Micro raises a bare error, and prints the reason."""
        if self.is_out_of_arena:
            return f"it needs more than the {self.arena:,} bytes of arena that it was given here"
        is_bare = any(words in str(self.failure) for words in ("TFLM", "invocation failed"))
        return self.log if self.log and is_bare else str(self.failure)

    @property
    def is_out_of_arena(self) -> bool:
        return bool(self.failure and _OUT_OF_ARENA.search(self.log))


def main_entry(model: Model) -> EntryPoint:
    graph = model.subgraphs[0]
    return EntryPoint(
        None, 0, [(t.name, t) for t in graph.inputs], [(t.name, t) for t in graph.outputs]
    )


def entries(model: Model) -> list[EntryPoint]:
    """Return a model's entry points: every signature, and the main subgraph unless a signature has
    all its inputs and outputs.
    """
    found = [
        EntryPoint(
            signature.key,
            signature.subgraph,
            [*signature.inputs.items()],
            [*signature.outputs.items()],
        )
        for signature in model.signatures
        if signature.key
        and len(signature.inputs) >= len(model.subgraphs[signature.subgraph].inputs)
    ]
    main = main_entry(model)
    covered = any(e.subgraph == 0 and len(e.outputs) >= len(main.outputs) for e in found)
    return found if covered or 0 in model.left_out else [main, *found]
