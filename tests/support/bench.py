"""Links and compares many small models quickly, on workers that are started only once."""

import shutil
from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

from resolver_gen import UnsupportedError
from resolver_gen.backends.checks import C_CLIENT, with_client
from resolver_gen.backends.fallback import ops_left
from resolver_gen.backends.python.api import python_api
from resolver_gen.backends.python.bundle import CLIENT, make_bundle
from resolver_gen.backends.workload import LinkedLibrary, Workload
from resolver_gen.litert.cuts import rules_for
from resolver_gen.litert.linker import Linker, SlimLibrary
from resolver_gen.litert.package import installed
from resolver_gen.model.reader import read_model
from resolver_gen.output.amalgamate import amalgamate
from resolver_gen.validate.attempts import best_attempt
from resolver_gen.validate.compare import difference, identical, numbers
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.reference import Baseline, Reference
from resolver_gen.validate.scenario import entries, main_entry

stock_release = cache(installed)
MODES = "default", "no-fallback", "no-xnnpack"


class RememberingLinker(Linker):
    """Reuses a library when every cut that its link met would be decided the same way again.

    It keeps its libraries to itself, since thousands would only churn the cache.
    """

    def __init__(self, release):
        super().__init__(release)
        self._recent = deque(maxlen=12)

    def link(self, spec):
        key, active = (
            replace(spec, facts=sorted(spec.facts), record=replace(spec.record, types={})),
            spec.policy().active.keys(),
        )
        for earlier, met, made, library in self._recent:
            if earlier == key and met & active == made:
                return library
        unchecked, left_out = self.relink(spec)
        # A DLL's check takes longer than its link. test_hazards.py checks one with every kernel.
        linked = unchecked.draft if spec.platform.file_format == "pe" else unchecked.verify()
        library = SlimLibrary(linked.content, spec, left_out, lambda: linked, lambda: None)
        program = linked.program
        targets = {ref.target for atom in linked.marks.why_live for ref in program.references(atom)}
        met = {
            rule
            for at in targets & program.functions.keys()
            for rule in rules_for(*program.names[at])
        }
        self._recent.append((key, met, met & active, library))
        return library


@lru_cache(maxsize=3)  # Each holds about 500 MB, and the matrix has 16 packages.
def linker_of(package):
    return RememberingLinker(package.release)


_joined = cache(amalgamate)


def _joined_once(names):
    return _joined((*names,))


class SharingWorkload(Workload):
    """A workload whose linker has already decoded what earlier tests reached."""

    @property
    def linker(self):
        return linker_of(self.package)

    def files(self):
        """Those of its Python build."""
        with patch("resolver_gen.backends.python.bundle.amalgamate", _joined_once):
            bundle = make_bundle([LinkedLibrary(self, self.link(python_api()))])
        return bundle.files("resolver.py", self.platform.name)


def first_run(worker, model, calls=1):
    return best_attempt(worker, model, main_entry(model), calls)[2:]


def called_from(program, functions):
    """Some functions, and all that they call directly or in turn."""
    called, pending = set(functions), list(functions)
    while pending:
        callees = {ref.atom for ref in program.references(pending.pop()) if ref.encoding.branch}
        pending += callees - called
        called |= callees
    return called


def model_of(content, name="model.tflite"):
    return read_model(content, name, name)


def workload_of(*contents, release=None, xnnpack=True, keep_all_types=False):
    models = [*map(model_of, contents)]
    release = release or stock_release()
    return SharingWorkload(models, release, release.platform, xnnpack, keep_all_types, ())


class Bench(ExitStack):
    """With `library`, every model runs on that C library, and nothing is linked.

    `slim_command` starts the slim build's Python, if that is not stock's.
    """

    def __init__(self, scratch, release=None, command=None, library=None, slim_command=None):
        super().__init__()
        self._library = library
        self.release, self._root = release or stock_release(), Path(mkdtemp(dir=scratch))

        def start(kind, module, root, xnnpack=True, command=command):
            engine = Engine(kind, module, str(root), xnnpack, ["ml_dtypes"], [module])
            return self.enter_context(Worker(engine, scratch, command))

        kind, (module,) = C_CLIENT if library else CLIENT
        self._slim = start(kind, module, self._root, command=slim_command or command)
        for name, data in with_client(library.read_bytes()).items() if library else ():
            (self._root / name).write_bytes(data)
        self._stock = {
            mode: Reference(
                start("stock", "ai_edge_litert.interpreter", self.release.root, mode), "stock", ""
            )
            for mode in (True, False)
        }

    def compare(self, content, xnnpack):
        """Assert that a model's own slim build matches stock. Give the outputs compared."""
        workload = self._workload(content, xnnpack)
        self._install(workload)
        baselines = self.baselines(content, xnnpack)
        return sum(self._replay(b.scenario, b.outcome, b.stable) for b in baselines)

    def baselines(self, content, xnnpack=True):
        """Stock's outputs for every run that validation would make."""
        model = model_of(content)
        return self._stock[xnnpack].record(model, entries(model)).baselines

    def first_baseline(self, content):
        scenario, outcome = first_run(self._stock[True].worker, model_of(content))
        return Baseline(scenario, outcome)

    def compare_in_each_mode(self, content, modes=MODES):
        """Compare one call, on one thread and on two. Give the number of outputs with values."""
        compared, runs = 0, {}
        for mode in modes:
            xnnpack = mode != "no-xnnpack"
            workload = self._workload(content, xnnpack)
            if mode == "no-fallback":
                builtins = {entry.name for entry in workload.selection.builtins}
                left = self.ops_left(content)
                dropped = () if isinstance(left, str) else builtins - left
                workload = replace(workload, without_fallback=dropped)
            if xnnpack not in runs:
                stock = self._stock[xnnpack].worker
                scenario, outcome = first_run(stock, workload.models[0])
                threaded = replace(scenario, threads=2)
                runs[xnnpack] = (scenario, outcome), (threaded, stock.run(threaded))
            self._install(workload)
            self.last_run = workload, [Baseline(*each) for each in runs[xnnpack]]
            for scenario, wanted in runs[xnnpack]:
                assert wanted.failure is None
                self._replay(scenario, wanted, wanted.outputs)
                compared += sum(bool(value.size) for value in wanted.outputs.values())
        return compared

    def ops_left(self, content):
        """The ops that XNNPACK leaves to builtin kernels, or why that is not known."""
        return ops_left(self._stock[True].worker, model_of(content))

    def compare_once(self, content, xnnpack, only_if_delegated=False, threaded=False):
        """The same on a single scenario, for models on which stock always agrees with itself."""
        workload = self._workload(content, xnnpack)
        stock = self._stock[xnnpack].worker
        scenario, wanted = first_run(stock, workload.models[0], calls=2)
        assert wanted.outputs, wanted.failure
        if only_if_delegated and not wanted.delegated:
            return
        self._install(workload)
        self._replay(scenario, wanted, wanted.outputs)
        if threaded:
            scenario = replace(scenario, threads=2)
            self._replay(scenario, stock.run(scenario), wanted.outputs)

    def stock_runs(self, content, xnnpack):
        workload = self._workload(content, xnnpack)
        try:
            workload.selection  # noqa: B018
        except UnsupportedError:
            return False
        return not first_run(self._stock[xnnpack].worker, workload.models[0])[1].failure

    def stock_gives_values(self, content):
        outcome = first_run(self._stock[True].worker, model_of(content))[1]
        return self.stock_runs(content, True) and any(v.size for v in outcome.outputs.values())

    def _install(self, workload):
        if self._library:
            return
        for stale in self._root.iterdir():
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
        for name, data in workload.files().items():
            (self._root / name).write_bytes(data)

    def _replay(self, scenario, wanted, keys):
        outcome = self._slim.run(scenario)
        assert outcome.failure is None
        assert outcome.delegated == wanted.delegated
        for key in keys:
            pair = outcome.outputs[key], wanted.outputs[key]
            is_same = identical(*pair) or self._is_close(scenario, key, *pair)
            assert is_same, f"{scenario.place(key)}: {difference(*map(numbers, pair))}"
        return len(keys)

    def _is_close(self, scenario, key, found, wanted):
        return False

    def _workload(self, content, xnnpack):
        return workload_of(content, release=self.release, xnnpack=xnnpack)
