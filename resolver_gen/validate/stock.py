"""Stock LiteRT's outputs for some models. They are made in a thread, to overlap with linking."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from resolver_gen.errors import UnsupportedError
from resolver_gen.litert.package import PACKAGE, StockPackage
from resolver_gen.model.records import Model
from resolver_gen.text import listed
from resolver_gen.validate.options import Validation
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.reference import Baseline, Record, Reference
from resolver_gen.validate.scenario import EntryPoint, entries
from resolver_gen.validate.seeded import refuse_huge_tensors
from resolver_gen.validate.shapes import shaped_entries
from resolver_gen.validate.user_inputs import user_scenarios

_CTRL_C_SECONDS = 0.2


@dataclass(frozen=True)
class Setup:
    """What both sides share. `command` starts the target's Python, if that is not this one."""

    models: Sequence[Model]
    package: StockPackage
    xnnpack: bool
    supplied_ops: Collection[str]
    command: Sequence[str] | None
    scratch: Path
    lenient: bool = False
    """Whether a model that stock cannot run is merely left unchecked."""


def extra_imports(models: Sequence[Model]) -> list[str]:
    return ["ml_dtypes"] if any(t.type == "bfloat16" for m in models for t in m.tensors()) else []


def stock_engine(package: StockPackage, models: Sequence[Model], *, xnnpack: bool) -> Engine:
    module = f"{PACKAGE}.interpreter"
    return Engine("stock", module, str(package.root), xnnpack, extra_imports(models))


class Stock:
    """Runs some models on stock LiteRT.

    `blocked` has the models that need the application's own ops by every entry point.
    """

    def __init__(self, setup: Setup, options: Validation) -> None:
        self.setup, self.options = setup, options
        self.blocked: dict[Model, list[str]] = {}
        self._entry_points = shaped_entries(setup.models, options.input_shapes)
        self._not_run: dict[Model, list[str]] = defaultdict(list)
        plain = []
        for model in setup.models:
            needs = {entry.subgraph: self._needs(model, entry) for entry in entries(model)}
            if all(needs.values()):
                self.blocked[model] = sorted(set[str]().union(*needs.values()))
                continue
            refuse_huge_tensors(model)
            self._entry_points[model] = [
                e for e in self._entry_points[model] if not needs[e.subgraph]
            ]
            for entry in entries(model):
                if ops := listed(sorted(needs[entry.subgraph])):
                    self._not_run[model].append(
                        f"{model} was not run{entry.suffix(model) or ' by its main subgraph'}, "
                        f"since only your application has {ops}"
                    )
                else:
                    plain.append((model, entry))
        self._runnable = [model for model in setup.models if model not in self.blocked]
        self._user_scenarios = user_scenarios(plain, options)
        self._stack = ExitStack()

    def _needs(self, model: Model, entry: EntryPoint) -> set[str]:
        """Return the application's own ops that an entry point reaches."""
        reached = model.reach(entry.subgraph) if self.setup.supplied_ops else ()
        names = {node.opcode.name for index in reached for node in model.subgraphs[index].nodes}
        return names & {*self.setup.supplied_ops}

    def __enter__(self) -> Self:
        setup = self.setup
        with ExitStack() as stack:
            pool = stack.enter_context(ThreadPoolExecutor(1))
            engine = stock_engine(setup.package, setup.models, xnnpack=setup.xnnpack)
            command = setup.command if setup.package.suits_the_target else None
            worker = stack.enter_context(
                Worker(engine, setup.scratch, command, self.options.timeout)
            )
            advice = "A slim build cannot run what stock LiteRT cannot."
            if setup.xnnpack:
                advice = "If XNNPACK is the cause, try --no-xnnpack, in place of any --no-fallback."
            self.reference = Reference(worker, f"stock LiteRT {setup.package.version}", advice)
            self._records = pool.submit(self._record)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def worker(self, engine: Engine) -> Worker:
        """Return a worker in the target's Python."""
        return Worker(engine, self.setup.scratch, self.setup.command, self.options.timeout)

    def _record(self) -> list[Record]:
        records = []
        self.reference.worker.identity()
        for model in self._runnable:
            supplied = [scenario for scenario in self._user_scenarios if scenario.model is model]
            try:
                records.append(self.reference.record(model, self._entry_points[model], supplied))
            except UnsupportedError as error:
                if not self.setup.lenient:
                    raise
                records.append(Record(model, failed_runs=[str(error).partition("\n")[0]]))
            records[-1].failed_runs += self._not_run[model]
        return records

    def records(self) -> list[Record]:
        while not wait([self._records], _CTRL_C_SECONDS).done:
            pass  # On Windows, Ctrl-C does not end a wait.
        return self._records.result()

    def baselines(self) -> list[Baseline]:
        """Return what a self-test can replay: those of a stateless model are split by
        entry point.
        """
        found: list[Baseline] = []
        for record in self.records():
            is_stateful = record.model.is_stateful
            for baseline in record.baselines:
                found += [baseline] if is_stateful else baseline.by_entry()
        return found
