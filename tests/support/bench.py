"""Links and compares many small models quickly, on workers that are started only once."""

import shutil
from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from tempfile import mkdtemp

from resolver_gen import UnsupportedError
from resolver_gen.backends.c import stored as c
from resolver_gen.backends.python.api import python_api
from resolver_gen.backends.python.bundle import CLIENT, make_bundle
from resolver_gen.backends.workload import LinkedLibrary, Workload
from resolver_gen.litert.cuts import rules_for
from resolver_gen.litert.linker import Linker, SlimLibrary
from resolver_gen.litert.package import installed
from resolver_gen.model.reader import read_model
from resolver_gen.validate.attempts import best_attempt
from resolver_gen.validate.compare import identical
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.reference import Reference
from resolver_gen.validate.scenario import entries, main_entry

stock_release = cache(installed)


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
        linked = unchecked.verify()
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


class SharingWorkload(Workload):
    """A workload whose linker has already decoded what earlier tests reached."""

    @property
    def linker(self):
        return linker_of(self.package)

    def files(self):
        """Those of its Python build."""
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
    """With `library`, every model runs on that C library, and nothing is linked."""

    def __init__(self, scratch, release=None, command=None, library=None):
        super().__init__()
        self._library = library
        self.release, self._root = release or stock_release(), Path(mkdtemp(dir=scratch))

        def start(kind, module, root, xnnpack=True):
            engine = Engine(kind, module, str(root), xnnpack, ["ml_dtypes"], [module])
            return self.enter_context(Worker(engine, scratch, command))

        kind, (module,) = c.CLIENT if library else CLIENT
        self._slim = start(kind, module, self._root)
        for name, data in c.with_client(library.read_bytes()).items() if library else ():
            (self._root / name).write_bytes(data)
        self._stock = {
            mode: Reference(
                start("stock", "ai_edge_litert.interpreter", self.release.root, mode), "stock", ""
            )
            for mode in (True, False)
        }

    def compare(self, content, xnnpack):
        """Assert that a model's own slim build matches stock. Give the outputs compared."""
        workload = workload_of(content, release=self.release, xnnpack=xnnpack)
        self._install(workload)
        baselines = (
            self._stock[xnnpack].record(workload.models[0], entries(workload.models[0])).baselines
        )
        return sum(self._replay(b.scenario, b.outcome, b.stable) for b in baselines)

    def compare_once(self, content, xnnpack, only_if_delegated=False, threaded=False):
        """The same on a single scenario, for models on which stock always agrees with itself."""
        workload = workload_of(content, release=self.release, xnnpack=xnnpack)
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
        workload = workload_of(content, release=self.release, xnnpack=xnnpack)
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
        assert all(identical(outcome.outputs[key], wanted.outputs[key]) for key in keys)
        return len(keys)
