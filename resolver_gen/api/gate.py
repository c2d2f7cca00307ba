"""Says whether a slim build that has shipped will run some models, and what would admit them.

Its record settles ops, versions and types. Stock LiteRT of its release is asked for the rest:
whether the kernels accept the nodes, and which of them XNNPACK takes.
"""

import shlex
from collections.abc import Collection, Iterator, Sequence
from functools import cache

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
from resolver_gen.scratch import scratch_folder
from resolver_gen.selection import Runtime, objection
from resolver_gen.shim.record import ANY_TYPE
from resolver_gen.text import listed
from resolver_gen.validate import probe
from resolver_gen.validate.process import Worker
from resolver_gen.validate.runtime_check import check_runtime
from resolver_gen.validate.stock import stock_engine

_DECLINED = (
    "XNNPACK leaves a node of it to the builtin kernel, which this --no-fallback build lacks"
)
_ADVICE = "Generate the build again with this model, or with the flags under Add."


def hold_against_builds(
    models: Sequence[Model], files: Sequence[ResolverFile], supplied: Collection[str]
) -> list[Findings]:
    with scratch_folder() as scratch:

        @cache
        def stock(version: str) -> StockPackage | None:
            try:
                return package_here(version, scratch / str(stock.cache_info().misses))
            except InputError:  # It cannot be downloaded, or a slim wheel is in its place.
                return None

        @cache
        def kept_of(model: Model, *signatures: str) -> Model:
            return narrowed(model, signatures)

        @cache
        def left_by_xnnpack(model: Model, version: str) -> set[str] | str:
            if not (package := stock(version)):
                return f"LiteRT {version} is not on this machine"
            with Worker(stock_engine(package, [model], xnnpack=True), scratch) as worker:
                return ops_left(worker, model)

        @cache
        def kernels_on(model: Model, version: str, runtime: Runtime) -> probe.Findings:
            if not (package := stock(version)):
                return probe.Findings([], [f"operands, since LiteRT {version} is not here"])
            try:
                return check_runtime([model], runtime, package=package)
            except InputError as error:
                return probe.Findings([], [str(error)])

        def hold(file: ResolverFile, build: Build) -> Findings:
            kept = [kept_of(model, *build.signatures) for model in models]
            found, runtime = compare_resolver(kept, file, supplied), _runtime(file, build, supplied)
            for model in kept:
                if at_risk := {n.opcode.name for n in model.nodes()} & {*file.without_fallback}:
                    left = left_by_xnnpack(model, build.litert)
                    _judge_fallback(found, model, at_risk, left)
                refused = {each.op for each in found.problems if each.model == model.label}
                if refused:
                    found.lines_to_add += _flags(model, refused, file, build, runtime)
                else:
                    tried = kernels_on(model, build.litert, runtime)
                    found.problems += tried.problems
                    found.not_checked += tried.not_checked
            return found

        return [hold(file, file.build) for file in files if file.build]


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
    """An op that passed in a type that it was not built for may not pass in a larger build."""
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
