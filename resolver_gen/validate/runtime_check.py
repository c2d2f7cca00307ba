"""Finds every node of some models that a runtime cannot run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from resolver_gen.errors import Problem
from resolver_gen.litert.package import StockPackage, installed
from resolver_gen.model.micro_types import needs_int8
from resolver_gen.model.records import Model, Node
from resolver_gen.scratch import scratch_folder
from resolver_gen.selection import (
    MICRO,
    TFLITE,
    Runtime,
    find_problems,
    missing_weights,
    objection,
)
from resolver_gen.text import listed
from resolver_gen.validate import micro, probe
from resolver_gen.validate.attempts import best_attempts, entry_point, input_advice
from resolver_gen.validate.batches import batches, screen
from resolver_gen.validate.options import Validation
from resolver_gen.validate.probe import Findings
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.scenario import EntryPoint, Outcome, Scenario, entries, main_entry
from resolver_gen.validate.seeded import refuse_huge_tensors
from resolver_gen.validate.shapes import shaped_entries
from resolver_gen.validate.stock import stock_engine
from resolver_gen.validate.user_inputs import user_scenarios


def check_runtime(
    models: Sequence[Model],
    runtime: Runtime,
    options: Validation = Validation(),
    package: StockPackage | None = None,
) -> Findings:
    """Look each op up in the manifest, then let the real kernels judge the operands.

    Those of LiteRT are the `package`'s, or else the installed ones.
    """
    found = Findings()
    lacking = {m: find_problems([m], lambda opcode: objection(opcode, runtime)) for m in models}
    for model in models:
        lacking[model] += missing_weights(model)
        found.problems += lacking[model]
    if runtime.key == MICRO:
        plain = shaped = {model: [main_entry(model)] for model in models}
    else:
        plain = {model: entries(model) for model in models}
        shaped = shaped_entries(models, options.input_shapes)
    supplied = user_scenarios([(m, entry) for m in models for entry in plain[m]], options)
    if engine := _engine(models, runtime, package):
        with scratch_folder() as scratch, Worker(engine, scratch) as worker:
            for model in models:
                refuse_huge_tensors(model)
                if elsewhere := micro.off_host_ops(model, runtime):
                    found.not_checked.append(
                        f"{model} was not run whole: this machine has no {listed(elsewhere)}"
                    )
                if elsewhere or lacking[model]:
                    found.add(micro.kernel_problems(worker, model, runtime))
                else:
                    trial = _Trial(worker, model, runtime, found.not_checked)
                    found.problems += trial.run(shaped[model], supplied)
    else:
        why = micro.NO_EXTRA if runtime.key == MICRO else f"the kernels of {runtime} are not here"
        found.not_checked.append(f"operand types and counts, since {why}")
    order = {model.label: index for index, model in enumerate(models)}
    found.problems.sort(key=lambda p: (order[p.model], p.subgraph or 0, p.node or 0))
    return found


def _engine(
    models: Sequence[Model], runtime: Runtime, package: StockPackage | None
) -> Engine | None:
    if runtime.key == MICRO:
        return micro.ENGINE if micro.has_interpreter() else None
    if runtime.key == TFLITE or not (package := package or installed()):
        return None
    return stock_engine(package, models, xnnpack=runtime.xnnpack)


@dataclass
class _Trial:
    """Runs one model whole, by each of its entry points."""

    worker: Worker
    model: Model
    runtime: Runtime
    not_checked: list[str]

    def run(
        self, entry_points: Sequence[EntryPoint], supplied: Sequence[Scenario]
    ) -> list[Problem]:
        worker, model = self.worker, self.model
        own = {s.calls[0].entry.signature: s for s in supplied if s.model is model}
        unguessed, ran = False, set()
        for entry, outcome in self._outcomes(entry_points, own):
            given = own.get(entry.signature)
            if not outcome.failure:
                ran.add(entry.subgraph)
                continue
            if outcome.is_out_of_arena:
                self._skip(outcome.cause)
                return self._probe(model.nodes())
            if probe.lacks_kernel(outcome):
                self._skip(f"in the Python wheel, {outcome.cause}")
                return self._probe(model.nodes())
            if given or not self._may_be_the_guess(entry, outcome, alone=len(entry_points) == 1):
                shaped = not entry.is_dynamic and any(
                    tensor.dynamic for tensor in model.subgraphs[entry.subgraph].inputs
                )
                return self._blame(outcome, on_given=bool(given) or shaped)
            if self.runtime.key == MICRO:  # Some of its kernels refuse uint8 without a word.
                suspects = filter(needs_int8, model.nodes())
                if probe.probe_nodes(worker, model, suspects, strict=True).problems:
                    return self._probe(model.nodes(), strict=True)
            unguessed = True
            self._skip(
                f"no generated input suits {entry_point(entry)} ({outcome.cause}). "
                f"{input_advice(entry, resizes=worker.engine.resizes).removesuffix('.')}"
            )
        # A branch that these runs did not take has not met its kernels yet.
        unmet = (node for node in model.nodes() if node.subgraph not in ran)
        return self._probe(unmet, strict=unguessed)

    def _outcomes(
        self, entry_points: Sequence[EntryPoint], own: dict[str | None, Scenario]
    ) -> Iterator[tuple[EntryPoint, Outcome]]:
        """Yield how each entry point fares on the user's inputs, or else on the best
        that is found.
        """
        for batch in batches(entry_points):
            given = [entry for entry in batch if entry.signature in own]
            others = [entry for entry in batch if entry.signature not in own]
            outcomes = screen(self.worker, [own[entry.signature] for entry in given])
            outcomes += [found.outcome for found in best_attempts(self.worker, self.model, others)]
            yield from zip(given + others, outcomes, strict=True)

    def _probe(self, nodes: Iterable[Node], *, strict: bool = False) -> list[Problem]:
        found = probe.probe_nodes(self.worker, self.model, nodes, strict=strict)
        self.not_checked += found.not_checked
        return found.problems

    def _skip(self, reason: str) -> None:
        self.not_checked.append(f"{self.model} was not run whole: {reason}")

    def _may_be_the_guess(self, entry: EntryPoint, outcome: Outcome, *, alone: bool) -> bool:
        """Return whether other sizes, other values or another signature's state might
        make it run.
        """
        if not outcome.loaded or probe.is_about_operands(outcome) or (alone and not entry.inputs):
            return False
        return entry.is_dynamic or outcome.prepared

    def _blame(self, outcome: Outcome, *, on_given: bool) -> list[Problem]:
        worker, model = self.worker, self.model
        reason = f"{self.runtime} cannot run it: {outcome.cause}"
        advice = "Export the model again, or choose another runtime."
        if on_given and outcome.loaded:
            reason = f"{self.runtime} cannot run it on your inputs: {outcome.cause}"
            advice = "Check --inputs and --input-shape against what the model was made for."
            problems = self._probe(model.nodes(), strict=True)
        else:
            problems = probe.blame(worker, model, outcome)
        return problems or [Problem(model.label, None, None, "", "", reason, advice)]
