"""Checks models against the manifest: the ops to register, or every node that stands in the way."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from resolver_gen.errors import Objection, Problem, UnsupportedError
from resolver_gen.flex.advice import explain
from resolver_gen.manifest import LITERT_RELEASES, manifest
from resolver_gen.model.records import Model, Node, Opcode
from resolver_gen.model.spare import SpareOp
from resolver_gen.model.variables import reads_of_unset_variables
from resolver_gen.text import counted, printable

MICRO, TFLITE = "micro", "tflite-2.14"
_UNSET_VARIABLE = (
    "it reads a variable that no node assigns, so the file lacks its values",
    "The likely cause is a Keras 3 model that went through tf.saved_model.save or tf.function, "
    "whose weights the converter drops. Convert it with TFLiteConverter.from_keras_model, or from "
    "the SavedModel that model.export writes.",
)
_FLEX = "a Flex op"
_WITH_THE_DELEGATE = (
    "If your application applies the Flex delegate, name each Flex op with --custom-op."
)


@dataclass(frozen=True)
class Runtime:
    """What will run the models.

    `key` is a LiteRT release, `tflite-2.14` or `micro`. `supplied` names the custom ops that the
    application or a delegate brings. A `slim` one is made by us.
    """

    key: str = LITERT_RELEASES[-1]
    xnnpack: bool = True
    supplied: Collection[str] = ()
    slim: bool = False

    @property
    def op_count(self) -> int:
        ops = [op for op in manifest().ops if not op.genai]
        return sum(bool(op.micro) if self.key == MICRO else self.key in op.versions for op in ops)

    def __str__(self) -> str:
        names = {MICRO: "TFLite Micro", TFLITE: "tflite-runtime 2.14"}
        return names.get(self.key, f"LiteRT {self.key}")


@dataclass(frozen=True)
class Registration:
    """An op, from the lowest to the highest version that is registered."""

    opcode: Opcode
    max_version: int

    @property
    def name(self) -> str:
        return self.opcode.name

    @property
    def min_version(self) -> int:
        return self.opcode.version

    @property
    def kernel(self) -> str:
        return (self.opcode.known and self.opcode.known.kernel) or ""


@dataclass(frozen=True)
class Selection:
    """The ops of some models, by who implements them.

    `unused` holds builtins that `operator_codes` lists, at versions that no registration covers.
    LiteRT looks those up at load, but never runs them.
    """

    builtins: tuple[Registration, ...]
    customs: tuple[Registration, ...]
    delegated: tuple[Registration, ...]
    supplied: tuple[Registration, ...]
    unused: tuple[Opcode, ...]

    @property
    def registered(self) -> tuple[Registration, ...]:
        return self.builtins + self.customs


def select(
    models: Sequence[Model],
    runtime: Runtime,
    spare: Sequence[SpareOp] = (),
    *,
    all_versions: bool = False,
) -> Selection:
    """Choose the registrations that some models need.

    A spare op gets all of the runtime's versions, and with `all_versions` so does every op.
    """
    if problems := find_problems(models, lambda opcode: objection(opcode, runtime)):
        problems = _with_signatures_that_work(problems, models) if runtime.slim else problems
        raise UnsupportedError(f"{runtime} cannot run {counted(len(problems), 'node')}:", problems)
    opcodes = {node.opcode for model in models for node in model.nodes()}
    for op in spare:
        opcodes.add(lowest := _extremes(Opcode(op.key, 1), runtime)[0])
        if found := objection(lowest, runtime):
            raise UnsupportedError(f"--op {op.name}: {found[0]}. Drop it, or change the build.")
    widened = opcodes if all_versions else {Opcode(op.key, 1) for op in spare}
    opcodes |= {extreme for opcode in widened for extreme in _extremes(opcode, runtime)}
    groups: dict[str, list[Registration]] = defaultdict(list)
    for entry in version_ranges(opcodes):
        known = entry.opcode.known
        if entry.opcode.kind == "builtin":
            groups["builtins"].append(entry)
        elif entry.name in runtime.supplied:
            groups["supplied"].append(entry)
        elif known and known.xnnpack and not (known.kernel and runtime.slim):
            groups["delegated"].append(entry)
        else:
            groups["customs"].append(entry)
    covered = {e.opcode.key: range(e.min_version, e.max_version + 1) for e in groups["builtins"]}
    listed = {code for model in models for code in model.opcodes if code.kind == "builtin"}
    unused = [code for code in listed if code.version not in covered.get(code.key, ())]
    return Selection(
        builtins=tuple(groups["builtins"]),
        customs=tuple(groups["customs"]),
        delegated=tuple(groups["delegated"]),
        supplied=tuple(groups["supplied"]),
        unused=tuple(sorted(unused, key=lambda code: (code.name, code.version))),
    )


def _extremes(opcode: Opcode, runtime: Runtime) -> list[Opcode]:
    """Return the op at the runtime's lowest and highest version, if it has a range of them."""
    versions = opcode.known.versions.get(runtime.key) if opcode.known else None
    return [Opcode(opcode.key, version) for version in versions or [opcode.version]]


def _with_signatures_that_work(problems: list[Problem], models: Sequence[Model]) -> list[Problem]:
    """Add `--signature` to the advice, where it would help.

    `--signature` applies to every model, so it is advised only if it mends them all.
    """
    faulty = {(each.model, each.subgraph) for each in problems}
    stuck = {
        signature.key
        for model in models
        for signature in model.signatures
        if any((model.label, index) in faulty for index in model.reach(signature.subgraph))
    }
    keys: dict[str, None] = {}
    for model in (m for m in models if any(label == m.label for label, _ in faulty)):
        if not (working := [s.key for s in model.signatures if s.key and s.key not in stuck]):
            return problems
        keys |= dict.fromkeys(working[:20])
    flags = printable(" ".join(f"--signature {shlex.quote(key)}" for key in keys))
    way_out = f"\nOr keep only what works, with {flags}."
    return [replace(each, advice=each.advice + way_out) for each in problems]


def version_ranges(opcodes: Iterable[Opcode]) -> list[Registration]:
    """Return one registration per op, sorted by name."""
    versions: dict[int | str, set[int]] = defaultdict(set)
    for opcode in opcodes:
        versions[opcode.key].add(opcode.version)
    ranges = (Registration(Opcode(key, min(seen)), max(seen)) for key, seen in versions.items())
    return sorted(ranges, key=lambda entry: (entry.name, entry.opcode.kind))


def find_problems(
    models: Sequence[Model], judge: Callable[[Opcode], Objection | None]
) -> list[Problem]:
    verdict = cache(judge)
    return [
        problem(model, node, found)
        for model in models
        for node in model.nodes()
        if (found := verdict(node.opcode))
    ]


def problem(model: Model, node: Node, found: Objection) -> Problem:
    has_several = len(model.signatures) + len(model.other_signatures) > 1
    keys = model.signatures_reaching.get(node.subgraph, ()) if has_several else ()
    if found[0] == _FLEX:
        reason, advice = explain(model, node)
        found = reason, "\n".join(filter(None, [advice, found[1]]))
    place = model.label, node.subgraph, node.index, node.name
    return Problem(*place, node.opcode.name, *found, (*keys,))


def problems_at(model: Model, objections: Mapping[tuple[int, int], Objection]) -> list[Problem]:
    """Return the problems of some nodes, which are given by their subgraph and their index."""
    problems = [
        problem(model, node, found)
        for node in model.nodes()
        if (found := objections.get((node.subgraph, node.index)))
    ]
    return _with_signatures_that_work(problems, [model])


def missing_weights(model: Model) -> list[Problem]:
    """Return the nodes whose weights are not in the file."""
    unset = [problem(model, node, _UNSET_VARIABLE) for node in reads_of_unset_variables(model)]
    return _external_weights(model) + unset


def _external_weights(model: Model) -> list[Problem]:
    advice = "Export the model with its weights inside the .tflite file."
    return [
        problem(model, node, (reason, advice))
        for node in model.nodes()
        for tensor in node.inputs
        if tensor and tensor.external is not None
        for reason in [
            f"the data of '{tensor.name}' is in the external buffer '{tensor.external}', "
            "which the interpreter does not load"
        ]
    ]


def objection(opcode: Opcode, runtime: Runtime) -> Objection | None:
    """Say why a runtime has no kernel for an op at a version, if it has none."""
    known = opcode.known
    if opcode.kind != "builtin" and opcode.name in runtime.supplied:
        return None if runtime.key == MICRO or 0 < opcode.version < 1000 else _bad_version(opcode)
    if opcode.kind == "flex":
        # `problem` says more. The official delegate may crash on a slim library.
        return _FLEX, "" if runtime.key == MICRO or runtime.slim else _WITH_THE_DELEGATE
    if runtime.key == MICRO:
        return None if known and known.micro else _no_kernel(opcode, runtime)
    if known and known.xnnpack and runtime.xnnpack:
        return None
    if known and known.xnnpack and runtime.key not in known.versions:
        return "a custom op that only XNNPACK implements", "Build without --no-xnnpack."
    if not known or runtime.key not in known.versions:
        return _no_kernel(opcode, runtime)
    low, high = known.versions[runtime.key]
    if low <= opcode.version <= high:
        return None
    return (
        f"needs version {opcode.version}, but {runtime} has versions {low} to {high}",
        "Use a newer runtime, or convert the model with a converter as old as this one.",
    )


def _bad_version(opcode: Opcode) -> Objection:
    return f"has the impossible version {opcode.version}", "Export the model again."


def _no_kernel(opcode: Opcode, runtime: Runtime) -> Objection:
    if opcode.kind == "builtin":
        return (
            f"{runtime} has no kernel for this op",
            "Use a runtime that has the op, or export the model without it.",
        )
    if opcode.known and opcode.known.micro:
        return (
            "a custom op that only TFLite Micro has",
            "For TFLite Micro, write a header with --format micro -o resolver.h.",
        )
    return (
        f"a custom op that {runtime} does not have",
        "If your application or a delegate supplies a custom op, name it with --custom-op.",
    )
