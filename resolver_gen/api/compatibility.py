"""Says whether a slim build that has shipped will run some models, and what would admit them.

Its record settles ops, versions and types. Stock LiteRT of its release is asked for the rest:
whether the kernels accept the nodes, and which of them XNNPACK takes.
"""

import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from resolver_gen.backends.fallback import ops_left
from resolver_gen.errors import InputError, Problem
from resolver_gen.existing.compare import Findings, compare_resolver
from resolver_gen.existing.entries import Build, ResolverFile
from resolver_gen.litert.cuts import facts_of
from resolver_gen.litert.package import StockPackage, package_here
from resolver_gen.litert.release import manifest_key
from resolver_gen.model.records import Model, Opcode
from resolver_gen.model.signatures import narrowed
from resolver_gen.model.spare import spare_ops
from resolver_gen.model.traits import words_for
from resolver_gen.selection import Runtime, objection
from resolver_gen.shim.record import ANY_TYPE
from resolver_gen.text import listed
from resolver_gen.validate import probe
from resolver_gen.validate.options import Validation
from resolver_gen.validate.process import Worker
from resolver_gen.validate.runtime_check import check_runtime
from resolver_gen.validate.stock import stock_engine

_DECLINED = (
    "XNNPACK leaves a node of it to the builtin kernel, which this --no-fallback build lacks"
)
_ADVICE = "Generate the build again with this model, or with the flags under Add."


class Compatibility:
    """Checks models against slim builds.

    It asks stock each question once, however many builds there are.

    `signatures` are those that the user will run. `supplied` are the application's own ops.
    `options` has the user's inputs, for the models that they fit.
    """

    def __init__(
        self,
        signatures: Collection[str],
        supplied: Collection[str],
        options: Validation,
        scratch: Path,
    ) -> None:
        self._options = options
        self._signatures, self._supplied, self._scratch = signatures, supplied, scratch
        self._narrowed = cache(narrowed)
        self._stock = cache(self._find_stock)
        self._left_by_xnnpack = cache(self._ask_xnnpack)
        self._kernels_on = cache(self._ask_kernels)

    def check(self, model: Model, file: ResolverFile) -> Findings:
        """Check one model against one build.

        `model` is whole. A library refuses it at load for any node that the build reaches.
        """
        build = file.build
        assert build
        loaded, runtime = (
            self._narrowed(model, (*build.signatures,)),
            _runtime(file, build, self._supplied),
        )
        compared = compare_resolver([loaded], file, self._supplied)
        found = Findings(compared.problems, not_checked=compared.not_checked)
        run = self._judge_signatures(found, model, loaded)
        if at_risk := {node.opcode.name for node in run.nodes()} & {*file.without_fallback}:
            _judge_fallback(found, run, at_risk, self._left_by_xnnpack(run, build.litert))
        if refused := {problem.op for problem in found.problems} - {""}:
            found.lines_to_add += _flags(loaded, refused, file, build, runtime)
        elif not found.problems:
            tried = self._kernels_on(run, build.litert, runtime)
            found.problems += tried.problems
            found.not_checked += tried.not_checked
        return found

    def warnings(self, models: Sequence[Model], file: ResolverFile) -> list[str]:
        """Return a warning for the ops that none of the models uses."""
        keys = (*file.build.signatures,) if file.build else ()
        return compare_resolver(
            [self._narrowed(m, keys) for m in models], file, self._supplied
        ).warnings

    def _judge_signatures(self, found: Findings, model: Model, loaded: Model) -> Model:
        """Return the part of the model that will be run."""
        absent = [s.key for s in model.signatures if s.subgraph in loaded.left_out]
        asked = [s.key for s in model.signatures if s.key in self._signatures]
        for key in (key for key in asked if key in absent):
            reason = f"the build leaves out its signature '{key}', so running that raises an error"
            found.problems.append(Problem(model.label, None, None, "", "", reason, _ADVICE))
            found.lines_to_add.append(f"--signature {shlex.quote(key)}")
        if absent and not asked:
            kept = " ".join(f"--signature {shlex.quote(s.key)}" for s in loaded.signatures)
            found.not_checked.append(
                f"{model}: the build leaves out the signatures {listed(absent)}, which raise an "
                f"error. If you run only the others, check with {listed([kept])}"
            )
        runnable = [key for key in asked if key not in absent]
        return self._narrowed(model, (*runnable,)) if runnable else loaded

    def _find_stock(self, version: str) -> StockPackage | None:
        try:
            return package_here(version, self._scratch / str(self._stock.cache_info().misses))
        except InputError:  # It cannot be downloaded, or a slim wheel is in its place.
            return None

    def _ask_xnnpack(self, model: Model, version: str) -> set[str] | str:
        if not (package := self._stock(version)):
            return f"LiteRT {version} is not on this machine"
        with Worker(stock_engine(package, [model], xnnpack=True), self._scratch) as worker:
            return ops_left(worker, model)

    def _ask_kernels(self, model: Model, version: str, runtime: Runtime) -> probe.Findings:
        if not (package := self._stock(version)):
            return probe.Findings([], [f"operands, since LiteRT {version} is not here"])
        try:
            with suppress(InputError):  # The inputs are for another of the models.
                return check_runtime([model], runtime, self._options, package)
            return check_runtime([model], runtime, package=package)
        except InputError as error:
            return probe.Findings([], [str(error)])


def _runtime(file: ResolverFile, build: Build, supplied: Collection[str]) -> Runtime:
    stock = Runtime(manifest_key(build.litert), build.xnnpack)
    own = [name for name in file.unlisted_ops or () if objection(Opcode(name, 1), stock)]
    return Runtime(stock.key, build.xnnpack, frozenset([*own, *supplied]))


def _judge_fallback(found: Findings, model: Model, at_risk: set[str], left: set[str] | str) -> None:
    if isinstance(left, str):
        found.not_checked.append(
            f"whether XNNPACK takes every node of {listed(sorted(at_risk))} in {model}, as this "
            f"--no-fallback build needs, since {left}"
        )
        return
    for op in sorted(at_risk & left):
        found.problems.append(Problem(model.label, None, None, "", op, _DECLINED, _ADVICE))


def _flags(
    model: Model, refused: set[str], file: ResolverFile, build: Build, runtime: Runtime
) -> Iterator[str]:
    """Yield the flags that would make a build take a model.

    An op that passed in a type that it was not built for may not pass in a larger build.
    """
    hopeless = {node.opcode.name for node in model.nodes() if objection(node.opcode, runtime)}
    for op, traits in sorted(facts_of([model]).items()):
        words, built_for = words_for(traits), build.types.get(op, [ANY_TYPE])
        is_new = ANY_TYPE not in built_for and not {*words} <= {*built_for}
        if op in hopeless or op in runtime.supplied or not (op in refused or is_new):
            continue
        flag = f"{op}:{','.join(words)}" if words else op
        yield f"--op {shlex.quote(flag)}"
        lacking = traits - {*spare_ops([flag])[0].traits()}
        if lacking & {t for name in (op, "*") for t in file.left_out.get(name, ())}:
            yield "--keep-all-types"
